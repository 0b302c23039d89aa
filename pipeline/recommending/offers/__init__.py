"""Chooses what to offer each customer. `run.py` has the steps in order.

1. `histories.py` sums each customer's purchases of each item. That is SQL.
2. `trial_rates.py` forecasts how fast each item will be tried, and `taste.py` how much likelier each customer is to try
   it. Both learn from the shop's earlier periods how far to trust what they see.
3. `repeats.py` ranks what a customer has bought before.
4. `choosing.py` scores a batch of customers at a time, and `lists.py` picks their offers within the limits.
"""
