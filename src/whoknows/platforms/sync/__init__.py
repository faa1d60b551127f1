"""Keeping a workspace in step with its site."""
