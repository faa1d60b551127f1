"""Published data sets, each in its fixed format."""
