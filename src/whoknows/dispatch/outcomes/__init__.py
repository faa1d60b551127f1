"""What came of the invitations, and what can be learned from it."""
