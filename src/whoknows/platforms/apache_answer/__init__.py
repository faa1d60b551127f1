"""Apache Answer."""
