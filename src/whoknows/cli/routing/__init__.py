"""Commands that ask who knows."""
