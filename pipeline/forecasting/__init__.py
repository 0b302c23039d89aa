"""Forecasts what each customer will buy. `run.py` has the steps in order.

1. `histories.py` sums the sales to each customer's days, and those to their history up to any day. That is SQL.
2. `learning.py` fits `bgnbd.py` and `gamma_gamma.py` to the histories. It then learns from the shop's earlier periods,
   by `regression.py` on `features.py`, how those two should be corrected. `seasons.py` looks a year back.
3. `trials.py` does the same without the last horizon, and scores the result on it.
4. `stopped.py` finds what each customer no longer buys, and `cohorts.py` how each month's new customers came back.
"""
