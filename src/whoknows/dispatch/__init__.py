"""Who is invited to which question, when, and how the invitation reaches them."""
