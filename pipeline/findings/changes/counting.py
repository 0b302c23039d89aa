"""Counts itemsets in the compared baskets, apart for each value of some column."""

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.totals import BASKETS, BASKETS_IN_BITS, total_itemsets
from pipeline.statements import Hint, Sql, load, sql


def count_itemsets(engine: DuckDB, table: str, baskets: Sql, itemsets: Sql) -> WorkingTable:
    """Create (itemset_id, part, count), with no row for a count of 0.

    `baskets` is a query for (part, item_ids), and `itemsets` one for (itemset_id, item_ids).
    """
    query = load("findings/changes/item_counts", baskets=baskets, itemsets=itemsets)
    counts = engine.create(table, query.hinted(Hint.JOINS_AS_WRITTEN, Hint.ROWS_IN_ANY_ORDER))
    longer = sql("FROM ($itemsets) WHERE len(item_ids) > 1", itemsets=itemsets)
    (longest,) = engine.row(sql("SELECT max(len(item_ids)) FROM ($itemsets)", itemsets=longer))
    if not longest:
        return counts
    if longest == 2:
        rows, measure = (
            engine.create("parted_baskets", sql("FROM ($all) WHERE len(item_ids) > 1", all=baskets)),
            BASKETS,
        )
    else:  # A basket can hold very many longer itemsets, and then it pays to take 64 baskets at a time.
        query = load("findings/changes/baskets_in_bits", baskets=baskets, itemsets=longer)
        rows, measure = engine.create("parted_baskets", query.hinted(Hint.JOINS_AS_WRITTEN)), BASKETS_IN_BITS
    totals = total_itemsets(engine, "part_totals", engine.spread(rows), longer, [measure], "part")
    counts = engine.append(
        counts, sql("SELECT itemset_id, part, baskets FROM $totals WHERE baskets > 0", totals=totals)
    )
    engine.drop(rows, totals)
    return counts
