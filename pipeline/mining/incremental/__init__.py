"""`--incremental`: what one night keeps for the next. Start at `night.py`."""
