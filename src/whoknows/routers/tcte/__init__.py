"""TCTE-QR, its ablations, and t-BGER, which shares its activity matrix."""
