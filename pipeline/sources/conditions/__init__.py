"""Checks and analyses the SQL that users give in options, and applies it where the rows are not in DuckDB."""
