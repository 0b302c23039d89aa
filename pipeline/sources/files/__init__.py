"""Which files are the data, and how to get at their bytes."""
