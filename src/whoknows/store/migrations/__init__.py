"""The formats of a workspace, and the steps from each to the next."""
