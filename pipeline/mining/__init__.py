"""Frequent itemsets and association rules. `mine.py` has the steps in order.

A basket passes through `encoding.py`, which numbers its items, `apriori.py`, which finds the frequent itemsets,
`rules.py` and `output.py`. A plain search needs nothing of `variants/` or `incremental/`.
"""
