"""One module for each outside format or service, each yielding the tables in `data`."""
