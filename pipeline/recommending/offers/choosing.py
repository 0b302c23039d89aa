"""Scores the customers a batch at a time, so that memory stays bounded, and gives each their list."""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pipeline.arrays import IntArray, slices_of_size
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.matrix import Floats
from pipeline.recommending.batches import Recipients, as_batch, fetch_items, id_ranges, store_suggestions
from pipeline.recommending.offers.lists import Lists, OfferLimits, Scores
from pipeline.recommending.offers.repeats import best_repeats
from pipeline.recommending.offers.taste import CANDIDATES, Taste
from pipeline.recommending.offers.trial_rates import best_first
from pipeline.recommending.ranks import places_in_rows, row_numbers
from pipeline.recommending.scorer import SuggestionArrays, strongest_reasons
from pipeline.statements import sql
from pipeline.threads import ordered_map

# A long list, or a tight cap, calls for more candidates, but never more than this.
_MAX_CANDIDATES = 1_000
# With --new category, the candidates are the best so many items of each category.
_CANDIDATES_OF_A_NEW_CATEGORY = 3
# For each place in a list, so many of a customer's repeats are considered, since the limits may bar the best.
_REPEATS_PER_PLACE = 10
# Customers are fetched in ranges of about so many rows. Under a cap, a range is one batch. Otherwise, batches are small
# enough for the cache. A customer counts as their items, and as a row for every so many candidates.
_RANGE_ROWS, _BATCH_ROWS, _CANDIDATES_PER_ROW = 1_500_000, 100_000, 10
_GOLDEN_RATIO = (5**0.5 - 1) / 2


@dataclass(frozen=True)
class Ranking:
    """A way to rank the items for each customer. The baselines have no taste."""

    # By item id: how likely it is to be tried, whoever the customer. An item with 0 is never offered.
    rates: Floats
    # The candidates, which are scored for everyone, and the other items, which fill short lists in this order.
    candidate_ids: IntArray
    filler_ids: IntArray
    taste: Taste | None = None
    # The power that a customer's affinity for a candidate is raised to.
    power: float = 1
    # By item id: what a customer's preference for an item that they have is multiplied by. None offers no repeats.
    repeat_factors: Floats | None = None

    @cached_property
    def candidate_columns(self) -> IntArray:
        """By item id: its place among the candidates."""
        columns = np.zeros(len(self.rates), np.int32)
        columns[self.candidate_ids] = np.arange(len(self.candidate_ids))
        return columns


def rank_by_rates(rates: Floats, limits: OfferLimits, customer_count: int) -> Ranking:
    """Choose the candidates: the items with the highest rates, but enough of them, and of enough categories."""
    places = limits.top * -(-customer_count // limits.cap) if limits.cap else limits.top
    count = min(max(CANDIDATES, 4 * places), _MAX_CANDIDATES)
    item_ids = best_first(rates)
    by_category = np.argsort(limits.categories[item_ids], kind="stable")
    places_in_category = np.empty_like(by_category)
    places_in_category[by_category] = places_in_rows(limits.categories[item_ids[by_category]])
    of_a_category = _CANDIDATES_OF_A_NEW_CATEGORY if limits.new == "category" else -(-count // limits.top)
    if limits.cap and limits.new == "category":
        of_a_category *= places // limits.top
    item_ids = item_ids[np.argsort(places_in_category // of_a_category, kind="stable")]
    return Ranking(rates, item_ids[:count], item_ids[count:])


def choose(engine: DuckDB, ranking: Ranking, customers: Recipients, limits: OfferLimits) -> WorkingTable:
    """Choose each customer's offers, in the columns of `suggest`. The table replaces that of any earlier call."""
    return store_suggestions(engine, _choose_by_range(engine, ranking, customers, limits))


def _choose_by_range(
    engine: DuckDB, ranking: Ranking, customers: Recipients, limits: OfferLimits
) -> Iterator[pa.Table]:
    rows_per_customer = len(ranking.candidate_ids) // _CANDIDATES_PER_ROW + limits.top
    value = None if ranking.repeat_factors is None else sql("preference")
    room, served = np.zeros(len(ranking.rates), np.int64), 0

    def choose_batch(batch: tuple[IntArray, csr_array]) -> pa.RecordBatch:
        recipient_ids, owned = batch
        return as_batch(recipient_ids, _choose_lists(ranking, owned, limits, room if limits.cap else None))

    for ids in id_ranges(engine, customers, rows_per_customer, _RANGE_ROWS):
        recipient_ids, _, owned = fetch_items(engine, customers, ids, value, len(ranking.rates))
        if limits.cap:
            # Each range may use its share of the cap, and whatever the ranges before it left.
            room -= _share_of_cap(limits.cap, served / customers.table.rows, len(room))
            served += len(recipient_ids)
            room += _share_of_cap(limits.cap, served / customers.table.rows, len(room))
        parts = [slice(None)] if limits.cap else slices_of_size(np.diff(owned.indptr) + rows_per_customer, _BATCH_ROWS)
        batches = ((recipient_ids[rows], owned[rows]) for rows in parts)
        yield pa.Table.from_batches(ordered_map(choose_batch, batches, engine.threads))


def _share_of_cap(cap: int, share: float, item_columns: int) -> IntArray:
    """Round a share of the cap for each item id. Each rounds up at its own point, so that every range has some room."""
    return np.floor(cap * share + np.arange(item_columns) * _GOLDEN_RATIO % 1).astype(np.int64).clip(max=cap)


def _choose_lists(ranking: Ranking, owned: csr_array, limits: OfferLimits, room: IntArray | None) -> SuggestionArrays:
    """Give repeats first, then candidates, and then whatever fills the list."""
    lists = Lists(owned.shape[0], limits, room)
    if ranking.repeat_factors is not None:
        best = best_repeats(owned, ranking.repeat_factors, _REPEATS_PER_PLACE * limits.top)
        lists.extend(np.arange(owned.shape[0]), *best)
    repeat_counts = lists.lengths.copy()
    short = np.flatnonzero(lists.lengths < limits.top)
    if len(ranking.candidate_ids):
        lists.extend(short, ranking.candidate_ids, _score_candidates(ranking, owned[short], limits))
    scored_counts = lists.lengths.copy()
    if not limits.cap:
        _fill(lists, ranking, owned, limits)

    rows, places = lists.item_ids.nonzero()
    item_ids, scores = lists.item_ids[rows, places], lists.scores[rows, places]
    (new,) = ((places >= repeat_counts[rows]) & (places < scored_counts[rows])).nonzero()
    # A new item's score is brought under 1, and so under any repeat's.
    scores[new] = 1 - 1 / (1 + scores[new] ** ranking.power * ranking.rates.max())
    scores[places >= scored_counts[rows]] = np.nan
    offer_of_reason, reason_ids = _reasons(ranking, owned, rows[new], item_ids[new])
    reason_starts = new[offer_of_reason].searchsorted(np.arange(len(rows) + 1))
    return SuggestionArrays(rows, item_ids, places + 1, scores, reason_starts, reason_ids)


def _score_candidates(ranking: Ranking, owned: csr_array, limits: OfferLimits) -> Scores:
    """Give rate * affinity ** power, as its root and over the highest rate. That ranks the same, and is quicker."""
    roots = (ranking.rates[ranking.candidate_ids] / ranking.rates.max()) ** (1 / ranking.power)
    if ranking.taste:
        scores: Scores = ranking.taste.affinities(owned)
        scores *= roots.clip(min=1e-30).astype(np.float32)
    else:
        scores = np.tile(roots, (owned.shape[0], 1))
    known = limits.known_to(owned, ranking.candidate_ids)
    scores[row_numbers(known), known.indices] = 0
    return scores


def _fill(lists: Lists, ranking: Ranking, owned: csr_array, limits: OfferLimits) -> None:
    """Lengthen the short lists with other items, a page of them at a time, for as long as any could be."""
    short = np.flatnonzero(lists.lengths < limits.top)
    if not (len(short) and len(ranking.filler_ids)):
        return
    wanted = np.minimum(lists.lengths[short] + _open_categories(lists, short, ranking, owned, limits), limits.top)
    for start in range(0, len(ranking.filler_ids), _MAX_CANDIDATES):
        is_short = lists.lengths[short] < wanted
        short, wanted = short[is_short], wanted[is_short]
        if not len(short):
            break
        page = ranking.filler_ids[start : start + _MAX_CANDIDATES]
        is_known = limits.known_to(owned[short], page).toarray()
        lists.extend(short, page, np.where(is_known, np.float32(0), np.float32(1)))


def _open_categories(lists: Lists, rows: IntArray, ranking: Ranking, owned: csr_array, limits: OfferLimits) -> IntArray:
    """Count the categories that each of these lists lacks, and in which some item is new to its customer."""
    sizes = np.bincount(limits.categories, ranking.rates > 0)
    owned, listed = owned[rows], lists.item_ids[rows]
    # An item that is in the list, or under --new category one that was bought, closes its whole category.
    steps = {"item": 1, "category": sizes.max(), None: 0}[limits.new] * (ranking.rates[owned.indices] > 0)
    counts = np.append(steps, np.full(listed.size, sizes.max()))
    cells = (
        np.append(row_numbers(owned), np.arange(len(rows)).repeat(limits.top)),
        limits.categories[np.append(owned.indices, listed)],
    )
    used = csr_array((counts, cells), (len(rows), len(sizes)))
    is_closed = (used.data >= sizes[used.indices]) & (sizes[used.indices] > 0)
    return np.asarray(np.count_nonzero(sizes) - np.bincount(row_numbers(used)[is_closed], minlength=len(rows)))


def _reasons(ranking: Ranking, owned: csr_array, rows: IntArray, item_ids: IntArray) -> tuple[IntArray, IntArray]:
    """Find the customer's items that speak most for each of these candidates. Returns (offer's index, item id)."""
    if not (taste := ranking.taste):
        return rows[:0], item_ids[:0]
    return strongest_reasons(owned, rows, ranking.candidate_columns[item_ids], taste.strengths)
