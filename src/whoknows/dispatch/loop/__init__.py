"""Following posts and planning invitations, live or over history."""
