"""Gathers lines into lists, one row per basket or piece: by SQL on any engine, or by Arrow and NumPy when large."""
