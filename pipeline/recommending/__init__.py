"""Suggestions for new baskets, from stored results."""
