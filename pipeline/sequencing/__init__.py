"""Finds what customers buy one after another. `run.py` has the steps in order.

1. `histories.py` numbers each customer's visits, and gives each item that they bought a bitmap of those: `bitmaps.py`.
2. `apriori.py` finds the frequent sequences level by level, within `limits.py`, and `output.py` stores them.
3. `first_purchases.py` finds when each customer first bought each item, and when they came back for it.
4. `next_purchases.py` counts which first purchases follow which, and tests those against `chance.py`.
"""
