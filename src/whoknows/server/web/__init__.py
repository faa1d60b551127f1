"""The pages: plain HTML forms, with no scripts."""
