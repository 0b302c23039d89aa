"""Describes how each item's sales are spread over the days, the stores and the sizes of basket."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Floats, Indices
from pipeline.mining.tallies import Tallies
from pipeline.statements import Sql, name, sql

# With fewer baskets than this on the average day, a day says too little, and the cells are weeks.
_FEWEST_BASKETS_A_DAY = 30
# Days are counted from a Monday, so that a seventh of a day's number is its week's. Lines with no date come first.
_DAY_NUMBER = sql("coalesce(day - DATE '0001-01-01' + 7, 0)")
# However few items a cell has, the chance that a further line is of a further item is not put below this.
_LEAST_CHANCE_OF_ANOTHER_ITEM = 0.25


@dataclass(frozen=True)
class Profiles:
    """Some items' sales in each of some cells."""

    # A row for each item, with the share of its baskets that are in each cell.
    shares: csr_array
    # Each cell's share of all lines.
    line_shares: Floats
    # Gives each cell's weight in the overlap of so many items.
    weights: Callable[[int], Floats]
    # If `shares` are by store, and the cells are something else: the share of each store's lines in each cell.
    cells_of_stores: csr_array | None = None

    def rates(self, cells: slice) -> Floats:
        """Give a row for each item, with its rates in those cells."""
        if self.cells_of_stores is None:
            shares = self.shares[:, cells].toarray()
        else:
            shares = self.shares @ self.cells_of_stores[:, cells].toarray()
        shares /= self.line_shares[cells]
        return np.asarray(shares)


class Dimension(NamedTuple):
    """The days, or the stores."""

    profiles: Profiles
    # What would otherwise be allowed for twice: the overlap in other cells that the items' stores alone bring about.
    through_stores: Profiles | None
    # The share of all pairs of lines that lie in one basket.
    same_basket_share: float


class _Baskets(NamedTuple):
    """A tally of baskets by store and by something else, as a row for each store and cell that has any."""

    groups: Indices
    stores: Indices
    cells: Indices
    baskets: Floats
    lines: Floats

    def of_group(self, group: int) -> "_Baskets":
        rows = slice(*self.groups.searchsorted([group, group + 1]))
        return _Baskets(*(column[rows] for column in self))  # type: ignore[arg-type]


class Sales:
    """The tallies as arrays. Groups and stores have numbers, and each table of items has a row for each item id."""

    def __init__(self, engine: DuckDB, tallies: Tallies, items: WorkingTable) -> None:
        assert tallies.store_strata and tallies.store_days and tallies.day_counts and tallies.store_counts
        numbered = "(SELECT $x, row_number() OVER (ORDER BY $x) - 1 AS $number FROM (SELECT DISTINCT $x FROM $table))"
        groups, stores = (
            sql(numbered, x=name(column), number=name(number), table=tallies.store_strata)
            for column, number in (("group_key", "group_number"), ("store", "store_number"))
        )
        in_stores = "(FROM $table AS tally JOIN $stores AS stores ON tally.store IS NOT DISTINCT FROM stores.store)"
        by_stratum, by_day, store_counts = (
            sql(in_stores, table=each, stores=stores)
            for each in (tallies.store_strata, tallies.store_days, tallies.store_counts)
        )
        query = sql(
            "SELECT item_id, group_number FROM $items JOIN $groups USING (group_key)", items=items, groups=groups
        )
        item_ids, group_numbers = engine.arrays(query).values()
        self.group_of_item: Indices = np.full(item_ids.max() + 1, -1)
        self.group_of_item[item_ids] = group_numbers
        self._by_stratum = _fetch_baskets(engine, by_stratum, groups, name("stratum"))
        self._by_day = _fetch_baskets(engine, by_day, groups, _DAY_NUMBER)
        self._stratum_counts = self._fetch_items(engine, tallies.stratum_counts, name("stratum"))
        self._day_counts = self._fetch_items(engine, tallies.day_counts, _DAY_NUMBER)
        self._store_counts = self._fetch_items(engine, store_counts, name("store_number"))

    def dimensions(self, group: int, item_ids: Indices) -> list[Dimension]:
        """Describe those items of a group by day and by store. A dimension that has only one cell is left out."""
        by_stratum, by_day = self._by_stratum.of_group(group), self._by_day.of_group(group)
        is_small = by_day.baskets.sum() < _FEWEST_BASKETS_A_DAY * len(np.unique(by_day.cells))
        days_in_a_cell, all_items = 7 if is_small else 1, np.flatnonzero(self.group_of_item == group)

        def profiles(counts: csr_array, tally: _Baskets, keys: Indices, merged: int, weigh: "_Weigh") -> Profiles:
            cells, cell_of_row = np.unique(keys // merged, return_inverse=True)
            counts = _in_cells(counts[all_items], cells, merged)
            lines = np.bincount(cell_of_row, tally.lines)
            chosen = counts[all_items.searchsorted(item_ids)]
            shares = csr_array(chosen / chosen.sum(axis=1)[:, None])
            weights = partial(_weights, partial(weigh, tally, cell_of_row), counts)
            return Profiles(shares, lines / lines.sum(), weights)

        days = profiles(self._day_counts, by_day, by_day.cells, days_in_a_cell, _lines)
        stores = profiles(self._store_counts, by_stratum, by_stratum.stores, 1, _sets_of_lines)
        strata = profiles(self._stratum_counts, by_stratum, by_stratum.cells, 1, _sets_of_lines)
        same_basket_share = _sets_of_lines(by_stratum, by_stratum.cells, 2).sum() / by_stratum.lines.sum() ** 2
        dimensions, days_through_stores = [], None
        if len(stores.line_shares) > 1:
            through = replace(strata, shares=stores.shares, cells_of_stores=_cells_of_stores(by_stratum, 1))
            dimensions.append(Dimension(stores, through, same_basket_share))
            in_days = _cells_of_stores(by_day, days_in_a_cell)
            days_through_stores = Profiles(stores.shares, days.line_shares, lambda _: days.line_shares, in_days)
        if len(days.line_shares) > 1:
            dimensions.append(Dimension(days, days_through_stores, same_basket_share))
        return dimensions

    def _fetch_items(self, engine: DuckDB, tally: Sql, cell: Sql) -> csr_array:
        query = sql("SELECT item_id, CAST($cell AS INTEGER), CAST(count AS DOUBLE) FROM $tally", cell=cell, tally=tally)
        item_ids, cells, counts = engine.arrays(query).values()
        return csr_array((counts, (item_ids, cells)), (len(self.group_of_item), cells.max() + 1))


_Weigh = Callable[[_Baskets, Indices, int], Floats]


def _fetch_baskets(engine: DuckDB, tally: Sql, groups: Sql, cell: Sql) -> _Baskets:
    query = """SELECT group_number, store_number, $cell, CAST(baskets AS DOUBLE), CAST(size_sum AS DOUBLE)
        FROM $tally JOIN $groups USING (group_key) WHERE size_sum > 0 ORDER BY 1, 2, 3"""
    return _Baskets(*engine.arrays(sql(query, cell=cell, tally=tally, groups=groups)).values())


def _in_cells(counts: csr_array, cells: Indices, merged: int) -> csr_array:
    """Give a matrix a column for each of the `cells`, which are sorted, and stand for `merged` columns each."""
    counts = csr_array(
        (counts.data, cells.searchsorted(counts.indices // merged), counts.indptr), (counts.shape[0], len(cells))
    )
    counts.sum_duplicates()
    return counts


def _cells_of_stores(tally: _Baskets, merged: int) -> csr_array:
    stores, cells = (np.unique(each, return_inverse=True)[1] for each in (tally.stores, tally.cells // merged))
    return csr_array((tally.lines / np.bincount(stores, tally.lines)[stores], (stores, cells)))


def _lines(tally: _Baskets, cell_of_row: Indices, k: int) -> Floats:
    return np.asarray(np.bincount(cell_of_row, tally.lines), float)


def _sets_of_lines(tally: _Baskets, cell_of_row: Indices, k: int) -> Floats:
    """Count each cell's ways to pick k lines of one basket, in order. A stratum's baskets count as of one size."""
    choices = np.maximum(tally.lines / tally.baskets - np.arange(k)[:, None], 0)
    return np.asarray(np.bincount(cell_of_row, tally.baskets * choices.prod(axis=0)), float)


def _weights(weigh: Callable[[int], Floats], counts: csr_array, k: int) -> Floats:
    """Weigh the cells for sets of k items. A basket holds no item twice, so a short range makes each set likelier."""
    weights = weigh(k)
    in_cells = _chance_of_different_items(counts.sum(axis=0), counts.power(2).sum(axis=0), k)
    totals = counts.sum(axis=1)
    overall = _chance_of_different_items(totals.sum(keepdims=True), (totals**2).sum(keepdims=True), k)
    return np.asarray(weights / weights.sum() * overall / in_cells)


def _chance_of_different_items(lines: Floats, squared_counts: Floats, k: int) -> Floats:
    """Estimate the chance that k lines, taken at random, are of k different items."""
    chance_of_the_same = (squared_counts - lines) / np.maximum(lines * (lines - 1), 1)
    chances = np.maximum(1 - np.arange(k)[:, None] * chance_of_the_same, _LEAST_CHANCE_OF_ANOTHER_ITEM)
    return np.asarray(chances.prod(axis=0))
