"""Finds the roles that a command was not given, from the columns' names and the source's first rows.

`names.py` is the table of names. A name only makes a column a candidate, and the rows of `sample.py` confirm it:
`roles.py` does so for baskets, items and people, and `money.py` for quantities and amounts. `orders.py` finds what an
export of orders needs besides, and `layouts.py` a table whose rows are whole baskets. Start at `options.py`.

Candidates of one rank that the rows cannot tell apart are refused, with the options for each.
"""
