"""Counts the pairs that `affinities` tests, with their money and their customers, in one pass over the tails."""

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining import chance
from pipeline.mining.counting import pairs, tails
from pipeline.mining.guards.limits import ExplosionError
from pipeline.mining.search import Search
from pipeline.mining.tuning import Tuning
from pipeline.sales.baskets import Baskets
from pipeline.sales.roles import Roles
from pipeline.statements import Sql, load, sql

_COLUMNS = sql("prefix_id, item_id, count, revenue, customers")


def lay_out(
    engine: Engine, baskets: Baskets, items: WorkingTable, min_counts: WorkingTable, tuning: Tuning
) -> tails.Tails:
    """Build tails with all that is totalled over a pair's baskets. `size` is for the weights of suggestions."""
    columns = tails.TailColumns(size=True, amounts=bool(baskets.roles.amount), customer=bool(baskets.roles.customer))
    return tails.lay_out(engine, baskets.table(), items, min_counts, tuning, columns, is_scanned_often=True)


def bound_items(search: Search, model: chance.NullModel) -> WorkingTable:
    """Create the table that tells which pairs might be expected to reach the minimum count."""
    engine, bound = search.engine.local, chance.pair_bound(model)
    tables = {"model_items": model.items, "items": search.items}
    query = load("findings/pairs/item_bounds", bound=bound, min_count=search.min_count, **tables)
    return engine.spread(engine.create("item_bounds", query))


def count(
    search: Search, frequent: WorkingTable, bounds: WorkingTable, baskets: Baskets, max_pairs: int
) -> WorkingTable:
    """Count the pairs that are frequent or within reach: (prefix_id, item_id, count, revenue, customers).

    An item's reach, in `bounds`, takes in every partner with which it might be expected to be frequent. The last two
    columns are null if the sales lack them.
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
    search: Search, model: chance.NullModel, counted: WorkingTable, bounds: WorkingTable, roles: Roles, max_pairs: int
) -> Sql:
    """A query that adds `expected`, and the pairs that never met. It keeps those with either figure at the minimum."""
    engine = search.engine.local

    def reaching_the_minimum(rows: Sql) -> Sql:
        query = (
            "SELECT prefix_id, item_id, count, expected, revenue, customers\n"
            "FROM (\n$pairs\n) WHERE greatest(count, expected) >= $min_count"
        )
        measured = chance.expected_pair_counts(model, sql("(\n$all\n)", all=rows), kept=_COLUMNS)
        return sql(query, pairs=measured, min_count=search.min_count)

    zeros = {"revenue": 0 if roles.amount else None, "customers": 0 if roles.customer else None}
    unmet = reaching_the_minimum(load("findings/pairs/unmet_pairs", bounds=bounds, counted=counted, **zeros))
    (possible,) = engine.row(sql("SELECT coalesce(sum(least(place - 1, last_place)), 0) FROM $bounds", bounds=bounds))
    if possible > max_pairs:  # One pair too many is enough to refuse the run. A limit keeps a query to one thread.
        unmet = sql("$pairs LIMIT $most + 1", pairs=unmet, most=max_pairs)
    unmet = engine.create("unmet_pairs", unmet)
    met = sql("FROM $counted", counted=counted)
    if roles.customer and search.tails.baskets_at_a_time:
        met = _less_repeats(engine, search, counted)
    return sql("$met\nUNION ALL FROM $unmet", met=reaching_the_minimum(met), unmet=unmet)


def check_number(pair_count: int, max_pairs: int) -> None:
    if pair_count > max_pairs:
        raise ExplosionError(
            f"There are over {max_pairs:,} pairs. Nothing was stored. Raise --min-count or --max-pairs."
        )


def _extras(search: Search, baskets: Baskets, bounds: WorkingTable) -> pairs.PairExtras:
    """Say what level 2 must total, and how far it must reach."""
    columns, revenue, customers = [], sql("NULL"), sql("NULL")
    if baskets.roles.amount:
        columns += [sql("amount"), sql("unnest(amounts) AS partner_amount")]
        revenue = baskets.money().from_units(sql("sum(amount + partner_amount)"))
    if baskets.roles.customer:
        columns.append(sql("customer"))
        # Where NumPy lays out the baskets, `_less_repeats` makes these distinct.
        customers = sql("count(customer)" if search.tails.baskets_at_a_time else "count(DISTINCT customer)")
    totals = [sql("CAST($x AS DOUBLE) AS revenue", x=revenue), sql("CAST($x AS BIGINT) AS customers", x=customers)]
    return pairs.PairExtras(columns, totals, bounds)


def _less_repeats(engine: DuckDB, search: Search, counted: WorkingTable) -> Sql:
    """A query for the counted pairs, in which each customer counts once, however often they bought the pair."""
    from pipeline.mining.counting import repeat_arrays  # It loads NumPy and Arrow.

    assert search.tails.baskets_at_a_time
    (max_item_id,) = engine.row(sql("SELECT coalesce(max(prefix_id), 0) FROM $pairs", pairs=counted))
    repeated = repeat_arrays.lay_out(engine, search.tails.baskets, max_item_id, search.tails.baskets_at_a_time)
    repeats = engine.create("repeats", sql("SELECT *, count(*) AS repeats FROM $pairs GROUP BY ALL", pairs=repeated))
    query = """SELECT pairs.* REPLACE (customers - coalesce(repeats, 0) AS customers)
        FROM $pairs AS pairs LEFT JOIN $repeats USING (prefix_id, item_id)"""
    return sql(query, pairs=counted, repeats=repeats)
