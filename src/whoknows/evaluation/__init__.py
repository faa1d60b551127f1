"""Backtests, tuning and studies."""
