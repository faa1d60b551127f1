"""Measuring responders on invitation logs, and redoing the survey's figures."""
