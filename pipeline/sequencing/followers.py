"""Looks at the customers who bought both items of a pair: who had the next one already, and who tried it soon after.

It takes a block of customers at a time, so that its memory does not grow with the sales.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from pipeline.arrays import IntArray, expand_ranges, run_starts, slices_of_size, sort_pairs
from pipeline.engines import WorkingTable
from pipeline.matrix import Floats
from pipeline.sequencing.chance import chance_of_coming_first
from pipeline.sequencing.histories import CustomerHistories
from pipeline.sequencing.trials import TrialTables
from pipeline.statements import sql
from pipeline.threads import ordered_map

# A thread looks up about this many purchases at a time.
_LOOKUPS = 500_000


class _Pairs(NamedTuple):
    """The pairs' items, as numbers from 0. They are sorted by the item of the two that has fewer buyers."""

    rarer: IntArray
    other: IntArray
    first: IntArray
    next: IntArray


@dataclass(frozen=True)
class _Block:
    """Some customers' trials, in order, and their first purchases of the pairs' items, sorted by item."""

    # For each trial: its period's column, its new items, and where the trials that are within its gap stop.
    periods: IntArray
    new_items: IntArray
    stops: IntArray
    soon_shares: Floats
    # For each purchase.
    trials: IntArray
    customers: IntArray
    days: IntArray
    times: IntArray
    # Where each item's purchases start, and for each item and customer, the purchase or -1.
    item_starts: IntArray
    purchases: IntArray


class Followers(NamedTuple):
    """What the new buyers of each pair's first item did."""

    # Those who did not lack the next item, and the chances that a count of all the new buyers would give them.
    had_it: Floats
    had_it_chances: Floats
    # Those who tried the two in the other order.
    reverse_customers: Floats
    # Of those who tried both in either order, how many would take this one if their days were shuffled.
    shuffled: Floats


def follow_new_buyers(
    histories: CustomerHistories, trials: TrialTables, pairs: WorkingTable, rates: sparse.csr_array, most_cells: int
) -> dict[str, NDArray[Any]]:
    """Give the columns of `pairs`, which `shortlist.sql` made, with those of `Followers` and `median_days`.

    `rates` is the matrix that `NewItemModel.rates` gives.
    """
    local = histories.engine.local
    found = local.arrays(sql("FROM $pairs ORDER BY rarer_id, first_id, next_id", pairs=pairs))
    ids = np.union1d(found["first_id"], found["next_id"])
    rarer, first, following = (np.searchsorted(ids, found[each]) for each in ("rarer_id", "first_id", "next_id"))
    numbered, own_rates = _Pairs(rarer, first + following - rarer, first, following), rates[ids].toarray()
    totals = np.zeros((len(Followers._fields), pairs.rows))
    followed: list[IntArray] = [np.zeros((2, 0), np.int32)]
    for block in _blocks(histories, trials, pairs, ids, most_cells):
        work = partial(_follow, block, numbered, own_rates, histories.time_limits.gap, histories.opening_days)
        parts = slices_of_size(np.diff(block.item_starts)[rarer], _LOOKUPS)
        for part, (counts, waits) in zip(parts, ordered_map(work, parts, local.threads), strict=True):
            totals[:, part] += counts
            followed.append(waits)
    their_pairs, waits = np.concatenate(followed, axis=1)
    median_days = _medians(their_pairs, waits, found["count"])
    return found | Followers(*totals)._asdict() | {"median_days": median_days}


def _follow(
    block: _Block, all_pairs: _Pairs, rates: Floats, gap: int, opening_days: int, part: slice
) -> tuple[Followers, IntArray]:
    """Count for some of the pairs. Also give two rows: the pair of each customer who followed it, and their wait."""
    pairs, firsts, nexts = _buyers_of_both(block, _Pairs(*(each[part] for each in all_pairs)))
    total: Callable[..., Any] = partial(np.bincount, minlength=part.stop - part.start)
    first_days, next_days = block.days.take(firsts), block.days.take(nexts)
    waits, is_new = next_days - first_days, first_days >= opening_days

    had_it = np.flatnonzero(is_new & (waits <= 0))
    trials = block.trials.take(firsts.take(had_it))
    buyers, later = expand_ranges(trials + 1, block.stops.take(trials))
    their_pairs = pairs.take(had_it).take(buyers)
    cells = (all_pairs.next[part] * rates.shape[1]).take(their_pairs) + block.periods.take(later)
    chances = total(their_pairs, block.new_items.take(later) * rates.take(cells))

    both = np.flatnonzero(is_new & (next_days >= opening_days) & (waits != 0) & (np.abs(waits) <= gap))
    firsts, nexts, waits = firsts[both], nexts[both], waits[both]
    soon_shares = block.soon_shares[np.minimum(block.trials[firsts], block.trials[nexts])]
    shuffled = chance_of_coming_first(block.times[firsts], block.times[nexts], soon_shares)
    counts = Followers(total(pairs[had_it]), chances, total(pairs[both][waits < 0]), total(pairs[both], shuffled))
    return counts, np.stack([part.start + pairs[both], waits])[:, waits > 0].astype(np.int32)


def _buyers_of_both(block: _Block, pairs: _Pairs) -> tuple[IntArray, IntArray, IntArray]:
    """For each pair and customer who bought both items, give the pair and their first purchase of each."""
    found = []
    for start, stop in pairwise([*run_starts(pairs.rarer), len(pairs.rarer)]):
        first, last = block.item_starts[pairs.rarer[start] : pairs.rarer[start] + 2]
        others = block.purchases[pairs.other[start:stop]].take(block.customers[first:last], axis=1).ravel()
        cells = np.flatnonzero(others >= 0).astype(np.int32)
        rows = cells // max(1, int(last - first))
        found.append((rows + int(start), cells - rows * int(last - first) + int(first), others.take(cells)))
    numbers, of_rarer, of_other = map(np.concatenate, zip(*found, strict=True))
    firsts = np.where((pairs.rarer == pairs.first).take(numbers), of_rarer, of_other)
    return numbers, firsts, of_rarer + of_other - firsts


def _blocks(
    histories: CustomerHistories, trials: TrialTables, pairs: WorkingTable, ids: IntArray, most_cells: int
) -> Iterator[_Block]:
    """Fetch the customers in blocks, each with at most so many cells for the items with these ids."""
    if not pairs.rows:
        return
    engine, local = histories.engine, histories.engine.local
    query = "SELECT customer_id FROM $customers QUALIFY (row_number() OVER (ORDER BY customer_id) - 1) % $size = 0"
    starts = local.rows(sql(query, customers=histories.customers, size=max(1, most_cells // len(ids))))
    query = "SELECT first_id AS sequence_id FROM $pairs UNION SELECT next_id FROM $pairs"
    items = local.create("paired_items", sql(query, pairs=pairs))
    for start, stop in pairwise([*sorted(each for (each,) in starts), histories.visits.rows]):
        in_block = sql("visit_id >= $start AND visit_id < $stop", start=start, stop=stop)
        query = sql("SELECT * FROM $trials WHERE $in_block", trials=trials.visits, in_block=in_block)
        visits = local.arrays(sql("FROM ($visits) ORDER BY visit_id", visits=engine.fetched(query)))
        query = "SELECT sequence_id, visit_id, times FROM $firsts JOIN $items USING (sequence_id) WHERE $in_block"
        fetched = engine.fetched(sql(query, firsts=trials.firsts, items=items, in_block=in_block))
        firsts = local.arrays(sql("FROM ($firsts) ORDER BY sequence_id, visit_id", firsts=fetched))
        yield _lay_out(visits, firsts, ids, trials.periods)


def _lay_out(visits: dict[str, Any], firsts: dict[str, Any], ids: IntArray, periods: list[int]) -> _Block:
    """Lay out a block's rows of `TrialTables.visits` and `TrialTables.firsts`."""
    trials, items = np.searchsorted(visits["visit_id"], firsts["visit_id"]), np.searchsorted(ids, firsts["sequence_id"])
    customer_ids, customers = np.unique(visits["customer_id"], return_inverse=True)
    purchases = np.full((len(ids), len(customer_ids)), -1, np.int32)
    purchases[items, customers[trials]] = np.arange(len(items))
    return _Block(
        periods=np.searchsorted(periods, visits["period"]),
        new_items=visits["new_items"],
        stops=np.searchsorted(visits["visit_id"], visits["last_visit_id"], "right"),
        soon_shares=visits["soon_share"],
        trials=trials,
        customers=customers[trials],
        days=visits["day"][trials],
        times=firsts["times"],
        item_starts=np.searchsorted(items, np.arange(len(ids) + 1)),
        purchases=purchases,
    )


def _medians(groups: IntArray, values: IntArray, sizes: IntArray) -> Floats:
    """Give the median of each group's values. The groups are numbered from 0, and have these sizes."""
    _, in_order = sort_pairs(groups, values)
    starts = np.cumsum(sizes) - sizes
    medians: Floats = (in_order[starts + (sizes - 1) // 2] + in_order[starts + sizes // 2]) / 2
    return medians
