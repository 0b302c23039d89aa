"""Job files: reading one, and telling when it needs to run again."""
