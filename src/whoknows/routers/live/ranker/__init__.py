"""The network that scores a shortlist, and its shipped weights."""
