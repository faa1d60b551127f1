"""What an operator can set, and the file that holds it."""
