"""Routers: each ranks everyone for a question that it has never seen."""
