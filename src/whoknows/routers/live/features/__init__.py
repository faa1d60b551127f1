"""The numbers that describe each shortlisted person."""
