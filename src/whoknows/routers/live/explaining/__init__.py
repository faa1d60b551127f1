"""Why each person was chosen."""
