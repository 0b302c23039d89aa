"""Finds what customers buy one after another. `run.py` has the steps in order.

1. `histories.py` numbers each customer's visits, and gives each item that they bought a bitmap of those: `bitmaps.py`.
2. `first_purchases.py` finds when each customer first bought each item, and when they came back for it.
3. `apriori.py` finds the frequent sequences level by level, by joining their `matches.py` in `batches.py`, within
   `limits.py`. `output.py` stores them.
4. `next_purchases.py` counts which first purchases follow which, over `trials.py`. It tests those against `chance.py`,
   with the details of `followers.py`.
"""
