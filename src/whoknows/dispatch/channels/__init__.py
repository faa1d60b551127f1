"""The ways in which an invitation can travel."""
