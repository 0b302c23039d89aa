"""Frequent itemsets and association rules. `mine.py` has the steps in order, and `apriori.py` the algorithm."""
