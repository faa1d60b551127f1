"""Live sites and their saved files: Discourse, GitHub, Stack Exchange and Apache Answer."""
