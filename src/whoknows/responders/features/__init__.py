"""The numbers that describe a question, a person or a pair."""
