"""What GitHub, Gitea and Forgejo share: issues, pull requests, their owners and reviewers."""
