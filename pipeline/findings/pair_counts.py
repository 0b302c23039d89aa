"""Counts the pairs that `affinities` tests, with their money and their customers, in one pass over the tails."""

from pipeline.engines import Engine, WorkingTable
from pipeline.findings import pair_customers
from pipeline.findings.dispersion import Customers
from pipeline.mining import chance
from pipeline.mining.counting import pairs, tails
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.guards.limits import ExplosionError
from pipeline.mining.search import Search
from pipeline.mining.tuning import Tuning
from pipeline.sales.baskets import Baskets
from pipeline.sales.roles import Roles
from pipeline.statements import Sql, load, sql

_COLUMNS = sql("prefix_id, item_id, count, revenue, customers, dispersion")


def lay_out(
    engine: Engine, encoded: EncodedBaskets, customers: Customers | None, min_counts: WorkingTable, tuning: Tuning
) -> tails.Tails:
    """Build tails with all that is totalled over a pair's baskets. `size` is for the weights of suggestions."""
    baskets, weighed = encoded.baskets, customers.baskets if customers else None
    columns = tails.TailColumns(size=True, amounts=bool(baskets.roles.amount), customers=weighed)
    return tails.lay_out(engine, baskets.table(), encoded.items, min_counts, tuning, columns, is_scanned_often=True)


def bound_items(search: Search, model: chance.NullModel) -> WorkingTable:
    """Create the table that tells which pairs might be expected to reach the minimum count."""
    engine, bound = search.engine.local, chance.pair_bound(model)
    tables = {"model_items": model.items, "items": search.items}
    query = load("findings/pairs/item_bounds", bound=bound, min_count=search.min_count, **tables)
    return engine.spread(engine.create("item_bounds", query))


def count(
    search: Search, frequent: WorkingTable, bounds: WorkingTable, baskets: Baskets, max_pairs: int
) -> WorkingTable:
    """Count the pairs that are frequent or within reach: (prefix_id, item_id, count, revenue).

    An item's reach, in `bounds`, takes in every partner with which it might be expected to be frequent. The revenue is
    null if the sales have no money. If they have customers, the table has `pair_customers.TOTALS` too.
    """
    engine, table = search.engine.local, None
    for counted in pairs.frequent_pairs(search, frequent, _extras(search, baskets, bounds)):
        query = sql(
            "SELECT pairs.* FROM (\n$pairs\n) AS pairs LEFT JOIN $bounds AS bounds ON bounds.item_id = prefix_id\n"
            "WHERE count >= $min_count OR pairs.item_id <= reach",
            pairs=search.engine.fetched(counted),
            bounds=bounds,
            min_count=search.min_count,
        )
        table = engine.append(table, query) if table else engine.create("counted_pairs", query)
        if table.rows > max_pairs:
            query = sql("SELECT count(*) FROM $pairs WHERE count >= $least", pairs=table, least=search.min_count)
            check_number(engine.row(query)[0], max_pairs)
    assert table
    return table


def with_expected(
    search: Search,
    model: chance.NullModel,
    counted: WorkingTable,
    met: Sql,
    bounds: WorkingTable,
    roles: Roles,
    max_pairs: int,
) -> Sql:
    """A query that adds `expected`, and the pairs that never met. It keeps those with either figure at the minimum.

    `met` gives the `counted` pairs with their `customers` and `dispersion`.
    """
    engine = search.engine.local

    def reaching_the_minimum(rows: Sql) -> Sql:
        query = "SELECT $columns, expected\nFROM (\n$pairs\n) WHERE greatest(count, expected) >= $min_count"
        measured = chance.expected_pair_counts(model, sql("(\n$all\n)", all=rows), kept=_COLUMNS)
        return sql(query, columns=_COLUMNS, pairs=measured, min_count=search.min_count)

    zeros = {"revenue": 0 if roles.amount else None, "customers": 0 if roles.customer else None}
    unmet = reaching_the_minimum(load("findings/pairs/unmet_pairs", bounds=bounds, counted=counted, **zeros))
    (possible,) = engine.row(sql("SELECT coalesce(sum(least(place - 1, last_place)), 0) FROM $bounds", bounds=bounds))
    if possible > max_pairs:  # One pair too many is enough to refuse the run. A limit keeps a query to one thread.
        unmet = sql("$pairs LIMIT $most + 1", pairs=unmet, most=max_pairs)
    unmet = engine.create("unmet_pairs", unmet)
    return sql("$met\nUNION ALL FROM $unmet", met=reaching_the_minimum(met), unmet=unmet)


def check_number(pair_count: int, max_pairs: int) -> None:
    if pair_count > max_pairs:
        raise ExplosionError(
            f"There are over {max_pairs:,} pairs. Nothing was stored. Raise --min-count or --max-pairs."
        )


def _extras(search: Search, baskets: Baskets, bounds: WorkingTable) -> pairs.PairExtras:
    """Say what level 2 must total, and how far it must reach."""
    columns, revenue = [], sql("NULL")
    if baskets.roles.amount:
        columns += [sql("amount"), sql("unnest(amounts) AS partner_amount")]
        revenue = baskets.money().from_units(sql("sum(amount + partner_amount)"))
    totals = [sql("CAST($x AS DOUBLE) AS revenue", x=revenue)]
    if baskets.roles.customer:
        columns.append(sql("customer_lines"))
        totals += pair_customers.TOTALS
    return pairs.PairExtras(columns, totals, bounds)
