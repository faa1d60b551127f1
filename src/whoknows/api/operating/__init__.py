"""Running a community: its data, its people and the service."""
