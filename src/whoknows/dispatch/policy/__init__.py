"""Whom to invite to which question."""
