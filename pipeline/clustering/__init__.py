"""Clustering. `scaling` and `distances` hold Polars expressions that work on any frame; `commands` is the way in."""
