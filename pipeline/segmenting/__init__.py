"""From sales lines to named segments of customers. Start at `run.py`."""
