"""The sales that `load` stores. `storing.py` writes them, and `reading.py` gives them to the other commands."""
