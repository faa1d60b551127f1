"""The survey's neural models. They need the `neural` extra, and use a GPU when JAX has one."""
