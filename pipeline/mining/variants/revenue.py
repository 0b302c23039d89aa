"""`--amount` and `--customer`: the money and the people behind each rule."""

from collections.abc import Iterator, Sequence

from pipeline.engines import Engine, Made
from pipeline.statements import Sql, load, name, sql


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
    revenues = (local := engine.local).create(f"itemset_{column}", sql(empty, column=name(column)))
    if not amounts:
        return revenues
    needed, larger = list[Made](), sql("(SELECT 0 AS prefix_id WHERE false)")
    for k in range(len(levels), 1, -1):
        query = load("mining/variants/needed_itemsets", level=levels[k - 1], strong_rules=rules, larger=larger)
        needed.insert(0, larger := local.create(f"needed_{k}", query))
    held = "SELECT DISTINCT item_id FROM $subsets WHERE itemset_id IN (SELECT itemset_id FROM $rules)"
    paid = of_items(engine, amounts, local.create("paid_items", sql(held, subsets=subsets, rules=rules)))
    for query in totals(engine, paid, needed, total):
        revenues = local.append(revenues, engine.fetched(query))
    engine.drop(paid)
    return revenues


def of_items(engine: Engine, amounts: Made, items: Made) -> Made:
    """(basket, item_id, amount, customer). A number joins quicker than a key, but on Spark one task would give them."""
    basket = sql("CAST(dense_rank() OVER (ORDER BY basket_key) AS INTEGER)" if engine is engine.local else "basket_key")
    return engine.create(
        "needed_amounts", load("mining/variants/needed_amounts", amounts=amounts, items=items, basket=basket)
    )


def totals(engine: Engine, paid: Made, levels: Sequence[Sql], total: Sql) -> Iterator[Sql]:
    """For each level from the second, a query that totals its itemsets' baskets. Run each before taking the next."""
    spent = engine.view("spent_1", sql("SELECT basket, item_id AS itemset_id, amount, customer FROM $paid", paid=paid))
    for k, itemsets in enumerate(levels, 2):
        smaller, query = spent, load("mining/variants/spent", smaller=spent, needed=itemsets, amounts=paid)
        spent = engine.create(f"spent_{k}", query)
        yield load("mining/variants/revenues", spent=spent, total=total)
        engine.drop(smaller)
    engine.drop(spent)
