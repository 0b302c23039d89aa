"""A user's own SQL on the results, and its rows as files."""
