"""Counts the baskets and their items by size, day and store. The model of chance is fitted to these counts.

Each count is a plain sum over the baskets, so an `--incremental` run can correct it by the baskets that changed.
"""

from typing import NamedTuple

from pipeline.engines import Engine, WorkingTable
from pipeline.sales.roles import Roles
from pipeline.statements import Sql, cast, load, name, sql

# Each size up to this one is a stratum of its own. Each later stratum ends at this many times the end of the last.
_EXACT_SIZES, _STRATUM_GROWTH = 8, 1.25
# Where a basket's size says nothing, all are in this one stratum, which gets no correction.
ANY_SIZE = 127
# The columns that are sums. All others are keys.
_SUMS = ("count", "baskets", "size_sum", "size_square_sum")


class Tallies(NamedTuple):
    """The counts, as local tables. The last four are None unless the sales have a date or a store."""

    # (group_key, stratum, baskets, size_sum, size_square_sum)
    strata: WorkingTable
    # (item_id, stratum, count)
    stratum_counts: WorkingTable
    # As `strata`, but by `store` and `stratum`, and by `store` and `day`. A role that the sales lack is null.
    store_strata: WorkingTable | None = None
    store_days: WorkingTable | None = None
    # (item_id, day, count) and (item_id, store, count)
    day_counts: WorkingTable | None = None
    store_counts: WorkingTable | None = None


def stratum_of(size: Sql) -> Sql:
    """An expression for the stratum of a basket size. The 1e-9 keeps a size on an edge from being rounded up."""
    return sql(
        "CASE WHEN $size <= $exact THEN $size "
        "ELSE $exact + CAST(ceil(ln($size / $exact) / ln($growth) - 1e-9) AS INTEGER) END",
        size=size,
        exact=_EXACT_SIZES,
        growth=_STRATUM_GROWTH,
    )


def largest_size(stratum: int) -> float:
    return stratum if stratum <= _EXACT_SIZES else _EXACT_SIZES * _STRATUM_GROWTH ** (stratum - _EXACT_SIZES)


def count(
    engine: Engine, baskets: Sql, group_key: Sql, roles: Roles, max_item_id: int, sign: Sql | None = None
) -> Tallies:
    """Count the baskets. With a `sign`, each counts that many times, which may be -1."""
    # Every row of attributes has as many items as there are columns, so its size says nothing.
    size, times = sql("array_length(item_ids)"), sql("sum(sign)" if sign else "count(*)")
    described = sql(
        "(SELECT $group_key AS group_key, $stratum AS stratum, $day AS day, $store AS store, $sign AS sign, item_ids "
        "FROM $baskets) AS described",
        group_key=group_key,
        stratum=ANY_SIZE if roles.layout == "attributes" else stratum_of(size),
        day=name("day") if roles.date else cast(None, "DATE"),
        store=name("store") if roles.store else cast(None, "INTEGER"),
        sign=sign or 1,
        baskets=baskets,
    )

    def create(table: str, query: Sql) -> WorkingTable:
        return engine.local.create(f"changed_{table}" if sign else table, engine.fetched(query))

    def of_baskets(table: str, *keys: str) -> WorkingTable:
        return create(table, load("mining/tallies/baskets", baskets=described, keys=list(map(name, keys))))

    def of_items(table: str, key: str) -> WorkingTable:
        return create(table, load("mining/tallies/items", baskets=described, key=name(key), count=times))

    strata = of_baskets("strata", "stratum")
    query = "SELECT coalesce(min(stratum), 0), coalesce(max(stratum), 0) FROM $strata"
    first, last = engine.local.row(sql(query, strata=strata))
    slots = {"first_stratum": first, "stratum_slots": last - first + 1, "item_slots": max_item_id + 1}
    with engine.counting_in_arrays():
        query = load("mining/tallies/stratum_counts", baskets=described, count=times, **slots)
        stratum_counts = create("stratum_counts", query)
    if not (roles.date or roles.store):
        return Tallies(strata, stratum_counts)
    return Tallies(
        strata,
        stratum_counts,
        store_strata=of_baskets("store_strata", "store", "stratum"),
        store_days=of_baskets("store_days", "store", "day"),
        day_counts=of_items("day_counts", "day"),
        store_counts=of_items("store_counts", "store"),
    )


def corrected(engine: Engine, table: str, kept: Sql, changes: WorkingTable, renumbering: WorkingTable) -> WorkingTable:
    """Create one of the tables, by adding its `changes` to what the last run `kept`, under its own item ids."""
    columns = engine.columns(sql("FROM $changes", changes=changes))
    if "item_id" in columns:
        query = """(SELECT kept.* REPLACE (renumbering.item_id AS item_id)
            FROM $kept AS kept JOIN $renumbering AS renumbering ON old_id = kept.item_id)"""
        kept = sql(query, kept=kept, renumbering=renumbering)
    template = "CAST(sum($x) AS $kind) AS $x"
    query = sql(
        "SELECT $keys, $sums FROM (FROM $kept UNION ALL BY NAME FROM $changes) GROUP BY ALL HAVING sum($count) > 0",
        keys=[name(each) for each in columns if each not in _SUMS],
        sums=[sql(template, x=name(each), kind=Sql(kind)) for each, kind in columns.items() if each in _SUMS],
        count=name("count" if "count" in columns else "baskets"),
        kept=kept,
        changes=changes,
    )
    return engine.create(table, query)
