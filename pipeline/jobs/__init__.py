"""Job files: reading one, and telling make when to run it again."""
