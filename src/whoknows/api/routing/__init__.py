"""Asking who knows."""
