"""Tables of posts and messages, and those that go with them, as a history."""
