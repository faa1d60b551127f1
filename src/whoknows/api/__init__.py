"""The Python API, which the command line and the server are thin layers over."""
