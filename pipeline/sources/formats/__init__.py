"""Readers for each kind of file, frame and database. `loading.py` sends each file to the reader of its format."""
