"""How Apriori's candidates are counted: `pairs.py` for level 2, and `bitmaps.py` for every later level."""
