"""Measures of ranking and prediction quality, on plain arrays."""
