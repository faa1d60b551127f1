"""The HTML report, its charts, and tables for export."""
