"""Stack Exchange sites and Stack Overflow for Teams."""
