"""The tables, the posts, the id map and the synthetic community."""
