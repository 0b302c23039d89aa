"""Renders the HTML report, and summaries in a notebook."""
