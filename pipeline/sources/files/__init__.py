"""Decides which files are the data, and opens them. Start at `listing.py`."""
