"""Simple routers to compare with."""
