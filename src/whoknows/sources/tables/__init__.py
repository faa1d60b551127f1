"""Users' own tables: posts, questions, contacts and invitations."""
