"""Sending what the ledger has queued."""
