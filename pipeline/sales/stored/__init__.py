"""Lines that are kept in the results database, for `load` and `--incremental`. Start at `update.py`."""
