"""GitHub Discussions."""
