"""Suggestions: for items, baskets and customers, and how well they would have done."""
