"""The imported tables: their files, their replacement, and the purging of deleted text."""
