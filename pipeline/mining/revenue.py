"""`--amount`: the money behind each rule."""

from pipeline.engines import Engine
from pipeline.statements import load, name, sql


def total(engine: Engine, longest: int) -> None:
    """Make `revenues`, by following each basket down the prefixes of the rules' itemsets, adding each item's amount."""
    engine.view(f"needed_{longest + 1}", sql("SELECT 0 AS prefix_id WHERE false"))
    for k in range(longest, 1, -1):
        needed = load("mining/needed_itemsets", level=name(f"level_{k}"), larger=name(f"needed_{k + 1}"))
        engine.create(f"needed_{k}", needed)
    engine.create("amounts", load("mining/needed_amounts"))
    engine.view("spent_1", sql("SELECT basket, item_id AS itemset_id, amount FROM amounts"))
    engine.create("revenues", sql("SELECT itemset_id, amount AS revenue FROM spent_1 WHERE false"))
    for k in range(2, longest + 1):
        engine.create(f"spent_{k}", load("mining/spent", smaller=name(f"spent_{k - 1}"), needed=name(f"needed_{k}")))
        engine.append("revenues", load("mining/revenues", spent=name(f"spent_{k}")))
        engine.drop(f"spent_{k - 1}")
    engine.drop(f"spent_{longest}", "amounts")
