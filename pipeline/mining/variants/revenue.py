"""`--amount` and `--customer`: the money and the people behind each rule."""

from collections.abc import Sequence

from pipeline.engines import Engine, Made
from pipeline.mining.baskets import Baskets
from pipeline.sources.shapes.sales import Lines, Sales
from pipeline.statements import load, name, sql


def by_item(engine: Engine, lines: Lines, baskets: Baskets, columns: Sales) -> Made | None:
    """(basket_key, item_id, amount, customer), if the sales have either of those."""
    if not (columns.amount or columns.customer):
        return None
    given = {
        "amount": sql("amount" if columns.amount else "0"),
        "customer": sql("customer" if columns.customer else "NULL"),
    }
    return engine.create("amounts", load("mining/variants/amounts", lines=lines.view, codes=baskets.codes, **given))


def by_itemset(
    engine: Engine,
    amounts: Made | None,
    levels: Sequence[Made],
    subsets: Made,
    rules: Made,
    *,
    of_customers: bool = False,
) -> Made:
    """(itemset_id, revenue or customers), by following each basket down the prefixes of the rules' itemsets."""
    column, total = ("customers", sql("count(DISTINCT customer)")) if of_customers else ("revenue", sql("sum(amount)"))
    empty = "SELECT 0 AS itemset_id, CAST(0 AS DECIMAL(38, 8)) AS $column WHERE false"
    revenues = engine.create(f"itemset_{column}", sql(empty, column=name(column)))
    if not amounts:
        return revenues
    needed, larger = list[Made](), sql("(SELECT 0 AS prefix_id WHERE false)")
    for k in range(len(levels), 1, -1):
        query = load("mining/variants/needed_itemsets", level=levels[k - 1], strong_rules=rules, larger=larger)
        needed.insert(0, larger := engine.create(f"needed_{k}", query))
    query = load("mining/variants/needed_amounts", amounts=amounts, subsets=subsets, strong_rules=rules)
    paid = engine.create("needed_amounts", query)
    spent = engine.view("spent_1", sql("SELECT basket, item_id AS itemset_id, amount, customer FROM $paid", paid=paid))
    for k, itemsets in enumerate(needed, 2):
        smaller, spent = (
            spent,
            engine.create(f"spent_{k}", load("mining/variants/spent", smaller=spent, needed=itemsets, amounts=paid)),
        )
        revenues = engine.append(revenues, load("mining/variants/revenues", spent=spent, total=total))
        engine.drop(smaller)
    engine.drop(spent, paid)
    return revenues
