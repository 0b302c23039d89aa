"""Suggestions for items, baskets and customers, and how well they would have done.

A basket or a customer that gets suggestions is called a recipient. Baskets are served in three steps:

1. `basket_weights.py` learns item-to-item weights. `model.py` says what they are.
2. `scorer.py` adds up the weights from a basket's items, and picks the items with the highest sums.
3. `batches.py` runs that scorer over a table of baskets, and `recommender.py` on a single one.

`recommend` starts in `by_weights.py`, or in `recommender.py` for `--items`. If it goes by association rules, which need
no weights, all of it is in `by_rules.py`.

`offers/` serves customers, and `substitutes/` suggests items in place of others. Each has steps of its own.
"""
