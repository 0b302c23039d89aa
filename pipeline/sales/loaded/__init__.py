"""The sales that `load` stores, as a star schema: a line store's pieces are the facts, and its codes have dimensions.

`storing.py` is the command: it updates the line store, and has `dimensions.py`, `item_totals.py` and `description.py`
describe it. `repeating.py` lets the next load run with no options.

For a command that names no source, `options.py` fills in its roles, and `reading.py` gives it the lines. `columns.py`
writes that query, and the view `sales_lines`.

These terms are used here, beside those of `pipeline.sales` and `pipeline.sales.stored`:

dimension     A table with a row for each code of an item, a customer or a store: what it stands for, and the columns
              that lookup tables add to it.
grain         What a column has one value for: a line, a piece, an item, a customer or a store.
extra column  One that has no role: it comes from `--keep`, or from a lookup table.
"""
