"""Refusing a search that would find more itemsets or rules than `--max-itemsets`."""
