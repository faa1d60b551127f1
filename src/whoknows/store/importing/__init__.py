"""Merging a source into the stored history, all or nothing."""
