"""What options add to a plain search: the top N, chosen items, and a hierarchy."""
