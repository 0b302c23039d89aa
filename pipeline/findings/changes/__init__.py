"""`compare`: what differs between two analyses, between groups, or between two periods of the sales.

Every comparison has a `Side`, or two: some baskets, with their items and the rules to look at. `analyses.py` takes the
sides from stored results. `periods.py` makes them from the sales, once `spans.py` has chosen the days, `revenue.py`
has totalled them, and `bridge.py` has split the change.

From there on, the steps are the same, and `comparison.py` has them in order:

1. A sample is one `--by` group of one side, or all of a side that has no groups. Each sample of side 0 is set against
   the same group of side 1 or, with no other side, against all the other groups.
2. `counting.py` counts each rule in every sample, and `customers.py` says how far habits weaken those counts.
3. `expected.py` works out the counts that chance would give.
4. `sql/findings/changes/` tests each rule's confidence, and the link between its sides.
"""
