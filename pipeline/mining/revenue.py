"""`--amount`: the money behind each rule."""

from pipeline.engines import Engine
from pipeline.mining.trees import select, union_all
from pipeline.statements import load


def total(engine: Engine, longest: int) -> None:
    """Make `revenues`, by following each basket down the prefixes of the rules' itemsets, adding each item's amount."""
    engine.create(f"needed_{longest + 1}", select("itemset_id AS prefix_id", from_="strong_rules", where=["FALSE"]))
    for k in range(longest, 0, -1):
        is_prefix = f"itemset_id IN (SELECT prefix_id FROM needed_{k + 1})"
        is_needed = f"{is_prefix} OR itemset_id IN (SELECT itemset_id FROM strong_rules)"
        engine.create(
            f"needed_{k}", select("itemset_id", "prefix_id", "item_id", from_=f"level_{k}", where=[is_needed])
        )
    engine.create("amounts", load("mining/needed_amounts"))
    engine.view("spent_1", select("basket", "item_id AS itemset_id", "amount", from_="amounts"))
    totals = [select("item_id AS itemset_id", "amount AS revenue", from_="amounts", where=["FALSE"])]
    for k in range(2, longest + 1):
        spent = select(
            *("spent.basket", "needed.itemset_id", "spent.amount + amounts.amount AS amount"),
            from_=f"spent_{k - 1} AS spent",
            joins=[
                (f"needed_{k} AS needed", "needed.prefix_id = spent.itemset_id"),
                ("amounts", "amounts.basket = spent.basket AND amounts.item_id = needed.item_id"),
            ],
        )
        engine.create(f"spent_{k}", spent)
        engine.drop(f"spent_{k - 1}")
        engine.create(
            f"revenue_{k}", select("itemset_id", "SUM(amount) AS revenue", from_=f"spent_{k}", group_by=["itemset_id"])
        )
        totals.append(select("*", from_=f"revenue_{k}"))
    engine.create("revenues", union_all(*totals))
    engine.drop(f"spent_{longest}", "amounts")
