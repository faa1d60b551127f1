"""The default router: running counts, a shortlist from indexes, and a small network."""
