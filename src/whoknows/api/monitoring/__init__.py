"""Whether the service is helping: the figures of the overview."""
