"""Topics: the tag graph, its communities, and how well they stand up to noise."""
