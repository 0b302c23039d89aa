"""Allows for when and where items were sold. Start at `factors.py`.

Items that were on sale on the same days, or in the same stores, meet more often than their totals suggest, and items
of different seasons never meet. So each item gets a log-linear model, with an effect for each store, each day and each
stratum of basket sizes. An itemset's expected count is multiplied by how much more its items meet under that model than
under one of sizes alone. `docs/findings.md` has the formula.

cell     The baskets of one store, of one day, or of one stratum.
effect   How many times its usual share of the lines an item has in a cell. It is 1 for an item that sells evenly.
overlap  The mean, over the cells, of the product of some items' effects.
class    Stores that are busy on the same days, with baskets of the same sizes.
"""
