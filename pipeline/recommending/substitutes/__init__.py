"""`substitutes`: what an item's buyers take in its place, and what dropping it puts at risk.

Two items are substitutes if the same customers buy both, but not on the same trips. `run.py` has the steps in order:

1. `histories.py` sums up what each customer has bought.
2. `panel.py` takes the customers who came back, or a sample of them, as matrices.
3. `chance.py` finds the pairs of items that share more of those buyers than chance would give them.
4. `complements.py` takes out the pairs that are bought together, unless `price_lines.py` finds them to be variants.
5. `needs.py` groups the items that stand in for each other.
6. `coverage.py` goes through all the histories, to see whose money is covered by a substitute.

`matrices.py` and `significance.py` have the arithmetic that they share.
"""
