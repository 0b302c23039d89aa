"""The model of the sales that every analysis takes. Start at `model.py`."""
