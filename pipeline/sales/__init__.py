"""Turns a source's rows into the model of the sales that every analysis takes. Start at `model.py`.

`lines.py` makes the rows into lines, `items.py` numbers their items, and `layout/` gathers them into baskets. `stored/`
keeps lines in the results database from run to run, and `loaded/` builds the `load` command on that. Those two define
terms of their own. These are used throughout:

line      One item of one basket, as on a receipt.
role      What a column of the source means: the basket, the item, the customer, the amount, and so on.
group     One value of the `--by` columns, such as a store. The same item in two groups counts as two items.
spelling  An item as the source wrote it, before its text is tidied: " Tea" and "Tea" are two spellings of one item.
          In stored lines, it is an integer code for a tidied item with its group, its label and its category.
item_id   An item's number in this run, from the commonest. A table `codes` gives the item_ids of each spelling.
return    A line whose quantity is 0 or less. A refund is the money of a return, or any negative amount.
purchase  A line that is neither a return nor a refund.
visit     A customer's basket that holds a purchase.
piece     Some of a basket's lines, gathered into one row of lists. Most baskets are one piece.
split     Said of a basket that has several pieces, which must be merged before its items are counted.
"""
