"""Clustering of any table's rows. Start at `run.py`.

`scaling` and `distances` hold Polars expressions that work on any frame. `partitioning/` and `linkage/` hold the
algorithms, in NumPy, and `kernels/` measures distances for them.
"""
