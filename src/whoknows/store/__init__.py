"""The workspace folder: Parquet for bulk history, SQLite for what arrives live, saved models."""
