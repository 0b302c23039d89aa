"""Draws the charts. Each is defined once, for the report and for notebooks."""
