"""The service's tables: cases, contacts, the ledger and people's settings."""
