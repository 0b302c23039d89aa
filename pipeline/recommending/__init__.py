"""Suggestions for items, baskets and customers, and how well they would have done.

A basket or a customer that gets suggestions is called a recipient. Both kinds are served in the same way:

1. Item-to-item weights are learnt, by `basket_weights.py` or `offers.py`. `model.py` says what they are.
2. `scorer.py` adds up the weights from a recipient's items, and picks the items with the highest sums.
3. `batches.py` runs that scorer over a table of recipients, and `recommender.py` on a single basket.

`recommend` starts in `by_weights.py`, or in `recommender.py` for `--items`. If it goes by association rules, which need
no weights, all of it is in `by_rules.py`.

`substitutes/` suggests items in place of others, and has steps of its own.
"""
