"""Fetches the tallies as matrices, and gives those of one `--by` group at a time."""

from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Indices
from pipeline.mining.tallies import Tallies
from pipeline.statements import Sql, name, sql

# With fewer baskets than this on the average day, a day says too little, and the cells are weeks.
_FEWEST_BASKETS_A_DAY = 30
# Days are counted from a Monday, so that a seventh of a day's number is its week's. Lines with no date come first.
_DAY_NUMBER = sql("coalesce(day - DATE '0001-01-01' + 7, 0)")


class Cells(NamedTuple):
    """A group's sales by day, or by stratum. Each matrix has a column for each cell."""

    # A row for each store.
    baskets: csr_array
    lines: csr_array
    # A row for each item, with the baskets that hold it.
    items: csr_array


class GroupCounts(NamedTuple):
    """One group's sales."""

    # The id of the item of each row, in ascending order.
    item_ids: Indices
    days: Cells
    strata: Cells
    # A row for each item, and a column for each store.
    store_items: csr_array


class Counts:
    """The sales of all the groups, which are numbered from 0."""

    def __init__(self, engine: DuckDB, tallies: Tallies, items: WorkingTable) -> None:
        assert tallies.store_strata and tallies.store_days and tallies.day_counts and tallies.store_counts
        numbered = "(SELECT $x, row_number() OVER (ORDER BY $x) - 1 AS $number FROM (SELECT DISTINCT $x FROM $table))"
        groups = sql(numbered, x=name("group_key"), number=name("group_number"), table=tallies.store_strata)
        stores = sql(numbered, x=name("store"), number=name("store_number"), table=tallies.store_strata)
        with_store = "(FROM $table AS tally JOIN $stores AS stores ON tally.store IS NOT DISTINCT FROM stores.store)"
        query = "SELECT item_id, group_number FROM $items JOIN $groups USING (group_key)"
        item_ids, group_numbers = engine.arrays(sql(query, items=items, groups=groups)).values()
        self.group_of_item: Indices = np.full(item_ids.max() + 1, -1)
        self.group_of_item[item_ids] = group_numbers

        def of_baskets(tally: Sql, cell: Sql) -> Indices:
            query = """SELECT group_number, store_number, $cell, baskets, CAST(size_sum AS BIGINT)
                FROM $tally JOIN $groups USING (group_key) WHERE size_sum > 0 ORDER BY ALL"""
            table = sql(with_store, table=tally, stores=stores)
            return np.array(list(engine.arrays(sql(query, cell=cell, tally=table, groups=groups)).values()))

        def of_items(tally: Sql, cell: Sql) -> csr_array:
            query = "SELECT item_id, CAST($cell AS INTEGER), CAST(count AS DOUBLE) FROM $tally"
            item_ids, cells, counts = engine.arrays(sql(query, cell=cell, tally=tally)).values()
            return csr_array((counts, (item_ids, cells)), (len(self.group_of_item), cells.max() + 1))

        self._store_days = of_baskets(tallies.store_days, _DAY_NUMBER)
        self._store_strata = of_baskets(tallies.store_strata, name("stratum"))
        self._day_items = of_items(tallies.day_counts, _DAY_NUMBER)
        self._stratum_items = of_items(tallies.stratum_counts, name("stratum"))
        self._store_items = of_items(sql(with_store, table=tallies.store_counts, stores=stores), name("store_number"))

    def of_group(self, group: int) -> GroupCounts:
        """Give a group's counts, with only the stores, days and strata in which it sold something."""
        item_ids = np.flatnonzero(self.group_of_item == group)
        by_day, by_stratum = (
            each[1:, slice(*each[0].searchsorted([group, group + 1]))]
            for each in (self._store_days, self._store_strata)
        )
        stores, days, baskets, _ = by_day
        days_in_a_cell = 7 if baskets.sum() < _FEWEST_BASKETS_A_DAY * len(np.unique(days)) else 1
        return GroupCounts(
            item_ids,
            days=_cells(by_day, self._day_items[item_ids], days_in_a_cell),
            strata=_cells(by_stratum, self._stratum_items[item_ids], 1),
            store_items=_with_columns(self._store_items[item_ids], np.unique(stores), 1),
        )


def _cells(tally: Indices, items: csr_array, merged: int) -> Cells:
    """Make matrices of a tally of (store, cell, baskets, lines), with each run of `merged` cells as one."""
    stores, cells, baskets, lines = tally
    kept, columns = np.unique(cells // merged, return_inverse=True)
    places = np.unique(stores, return_inverse=True)[1], columns
    return Cells(
        csr_array((baskets * 1.0, places)), csr_array((lines * 1.0, places)), _with_columns(items, kept, merged)
    )


def _with_columns(counts: csr_array, kept: Indices, merged: int) -> csr_array:
    columns = kept.searchsorted(counts.indices // merged)
    counts = csr_array((counts.data, columns, counts.indptr), (counts.shape[0], len(kept)))
    counts.sum_duplicates()
    return counts
