"""An invitation log as arrays."""
