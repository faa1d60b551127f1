"""Commands that run a community."""
