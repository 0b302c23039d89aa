"""The report, and summaries in a notebook."""
