"""What Slack and Zulip share: help channels, solutions, and what the bot says."""
