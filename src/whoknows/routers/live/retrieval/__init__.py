"""From a question to the people worth scoring."""
