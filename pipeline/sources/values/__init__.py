"""Decides what the cells of a column mean: text, numbers, dates or categories."""
