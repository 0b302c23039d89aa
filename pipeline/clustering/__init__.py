"""Clustering. `scaling` and `distances` hold Polars expressions that work on any frame; `command` is the way in."""
