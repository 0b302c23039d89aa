"""Allows for when and where items were sold. Start at `factors.py`.

Items that were on sale on the same days, or in the same stores, meet more often than their totals suggest, and items
of different seasons never meet. An itemset's overlap says by how much, and its expected count is multiplied by that.
`docs/findings.md` has the formula.

cell     The baskets of one day, of one store, or of one stratum of sizes.
rate     An item's share of a cell's lines, over its share of all lines. It is 1 for an item that sells evenly.
overlap  The mean, over the cells, of the product of some items' rates.
"""
