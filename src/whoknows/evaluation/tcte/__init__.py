"""The TCTE-QR paper's experiments."""
