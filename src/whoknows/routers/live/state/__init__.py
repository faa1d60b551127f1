"""What the router remembers of a community, and how a post updates it."""
