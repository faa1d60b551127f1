"""The single models."""
