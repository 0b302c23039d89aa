"""Reads the stored results that the summaries, the charts and the report show."""
