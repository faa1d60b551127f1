"""Empty: the import contract still names this layer."""
