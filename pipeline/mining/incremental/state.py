"""The itemsets that one run keeps for the next: building them from all the baskets, and bringing them up to date."""

from dataclasses import dataclass, replace

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining import apriori, totals
from pipeline.mining.counting import tails
from pipeline.mining.guards.limits import ExplosionError, Limits
from pipeline.mining.incremental.schema import kept_by
from pipeline.mining.miner import Miner, MiningTask
from pipeline.mining.search import Levels, new_search
from pipeline.sales.layout import sets
from pipeline.sales.money import Money
from pipeline.sales.stored.baskets import StoredBaskets
from pipeline.statements import Sql, load, sql, stacked
from pipeline.text import counted

KEPT = kept_by("rules").counts
# Two thirds of the minimum count, rounded up.
_LOWER_COUNT = sql("(2 * min_count + 2) // 3")
# Correcting more than one itemset for this many lines would be no quicker than mining. A small state is always allowed.
_LINES_PER_ITEMSET, _ITEMSETS_ALWAYS_ALLOWED = 50, 300_000


@dataclass(frozen=True)
class IncrementalState:
    """The frequent and pre-large itemsets of the stored baskets, with their exact counts."""

    # (itemset_id, item_ids, count, revenue, prefix_id, item_id, length), for itemsets of two or more items.
    itemsets: WorkingTable
    # (group_key, lower_count, min_count). When all the baskets were last mined, every itemset that reached
    # `lower_count` was kept. Every one that now reaches `min_count` is sure to be there.
    min_counts: WorkingTable
    # The last partition of stored lines that the search of all the baskets saw. Later ones hold the recent baskets.
    last_mined_partition: int


def is_kept(stored: StoredBaskets) -> bool:
    """Whether the last run stored a state."""
    return all(stored.update.catalog.has(each.name) for each in (KEPT.itemsets, KEPT.min_counts))


def lower_counts(engine: DuckDB, name: str, min_counts: WorkingTable) -> WorkingTable:
    """Create the minimum counts at which a search finds the pre-large itemsets too."""
    query = "SELECT group_key, $lower_count AS min_count FROM $min_counts"
    return engine.create(name, sql(query, lower_count=_LOWER_COUNT, min_counts=min_counts))


def build(miner: Miner, stored: StoredBaskets, min_counts: WorkingTable) -> IncrementalState:
    """Mine all the stored baskets for a new state. Raises `ExplosionError` if it would be too large to be of use."""
    engine = miner.task.engine.local
    search = miner.search_at(lower_counts(engine, "lower_counts", min_counts))
    itemsets = _as_lists(apriori.frequent_itemsets(search, _limits(miner.task, stored)))
    if stored.baskets.roles.amount:
        mined = engine.create("mined_itemsets", itemsets)
        itemsets = _total(engine, "state_totals", mined, stored.baskets.table(), stored.baskets.money())
    query = "SELECT group_key, $lower_count AS lower_count, min_count FROM $min_counts"
    return IncrementalState(
        _link_prefixes(engine, "state_itemsets", itemsets, stored),
        engine.create("state_min_counts", sql(query, lower_count=_LOWER_COUNT, min_counts=min_counts)),
        stored.last_partition_id,
    )


def bring_up_to_date(task: MiningTask, stored: StoredBaskets) -> IncrementalState | None:
    """Correct the last run's state by the baskets that changed. Returns None if there is none that can still serve."""
    engine, catalog, changes = task.engine.local, stored.update.catalog, stored.changes
    if not (changes and is_kept(stored)):
        return None
    with engine.progress.step("margin") as step, engine.progress.hushed():
        step.detail = "used up, so the stored baskets are searched again"
        kept_min_counts = catalog[KEPT.min_counts.name]
        query = sql("SELECT last_mined_partition, max_length FROM $kept LIMIT 1", kept=kept_min_counts)
        last_mined_partition, max_length = engine.row(query)
        min_counts = _min_counts_to_cover(task, kept_min_counts)
        recent_lines = stored.lines_after(last_mined_partition)
        if (
            max_length != task.criteria.max_length
            or recent_lines > task.tuning.changed_share * stored.lines_after(0)
            or engine.rows(sql("SELECT 1 FROM $groups WHERE min_count < lower_count LIMIT 1", groups=min_counts))
        ):
            return None
        itemsets = _correct_counts(engine, catalog[KEPT.itemsets.name], changes.renumbering, changes.baskets)
        corrected = _link_prefixes(engine, "corrected_itemsets", itemsets, stored)
        state = IncrementalState(corrected, min_counts, last_mined_partition)
        try:
            candidates = _new_candidates(task, stored, state) if recent_lines else None
        except ExplosionError:
            return None
        step.detail = f"{counted(corrected.rows, 'itemset')} corrected"
        if not (candidates and candidates.rows):
            return state
        their_items = sql("SELECT unnest(item_ids) FROM $itemsets", itemsets=candidates)
        money = Money() if stored.baskets.roles.amount else None
        new = _total(engine, "candidate_totals", candidates, stored.with_only(engine, their_items), money)
        both = stacked([sql("SELECT item_ids, count, revenue FROM $corrected", corrected=corrected), new])
        extended = _link_prefixes(engine, "extended_itemsets", both, stored)
        step.detail += f", and {extended.rows - corrected.rows:,} new ones counted in all the baskets"
        return replace(state, itemsets=extended)


def _min_counts_to_cover(task: MiningTask, kept: Sql) -> WorkingTable:
    """Create this run's `IncrementalState.min_counts`. A new group had no itemsets, so all of them were kept."""
    query = (
        "SELECT group_key, coalesce(lower_count, 1) AS lower_count, greatest(asked.min_count, $start) AS min_count\n"
        "FROM $asked AS asked LEFT JOIN $kept AS kept USING (group_key)"
    )
    start = sql("kept.min_count" if task.criteria.top else "0")
    return task.engine.local.create("state_min_counts", sql(query, asked=task.min_counts, kept=kept, start=start))


def _correct_counts(engine: DuckDB, kept: Sql, renumbering: WorkingTable, changed: WorkingTable) -> Sql:
    """A query for the kept itemsets as they stand now: (item_ids, count, revenue), with this run's item numbers.

    Each changed basket is subtracted as it was, and added as it is.
    """
    itemsets = load("mining/incremental/renumbered_itemsets", stored=kept, renumbering=renumbering)
    if not changed.rows:
        return itemsets
    old = engine.create("old_itemsets", sql("SELECT row_number() OVER () AS old_id, * FROM (\n$all\n)", all=itemsets))
    asked = sql("SELECT old_id, item_ids FROM $old", old=old)
    by_sign = totals.total_itemsets(
        engine, "corrections", changed, asked, [totals.BASKETS, totals.revenue(Money())], "sign"
    )
    return load("mining/incremental/corrected_itemsets", itemsets=old, totals=by_sign)


def _new_candidates(task: MiningTask, stored: StoredBaskets, state: IncrementalState) -> WorkingTable | None:
    """Mine the recent baskets for the itemsets that the state lacks, but that they hold enough to span the margin."""
    engine, codes = task.engine.local, stored.baskets.numbering.codes
    pieces = engine.create("recent_pieces", stored.pieces_after(state.last_mined_partition))
    query = sql("SELECT group_key, min_count - lower_count + 1 AS min_count FROM $groups", groups=state.min_counts)
    margins = engine.create("margins", query)
    tables = {"pieces": pieces, "codes": codes, "items": task.targets.items, "min_counts": state.min_counts}
    items = engine.create("recent_items", load("mining/incremental/recent_items", margins=margins, **tables))
    if items.rows < 2:
        return None
    lines = sql(
        "SELECT basket_key, item_id FROM (SELECT basket_key, unnest(spellings) AS spelling FROM $pieces)\n"
        "JOIN (SELECT * FROM $codes WHERE item_id IN (SELECT item_id FROM $items)) USING (spelling)",
        pieces=pieces,
        codes=codes,
        items=items,
    )
    line_count = stored.lines_after(state.last_mined_partition)
    baskets = engine.spread(sets.baskets_in_sql(engine, "recent_baskets", lines, line_count))
    recent_tails = tails.lay_out(engine, baskets, items, margins, task.tuning, tails.TailColumns())
    search = new_search(engine, lambda: recent_tails, items, margins, task.tuning)
    levels = apriori.frequent_itemsets(replace(search, relatives=task.relatives), _limits(task, stored))
    if len(levels) < 2:
        return None
    query = sql(
        "SELECT item_ids FROM ($mined) ANTI JOIN $kept USING (item_ids)", mined=_as_lists(levels), kept=state.itemsets
    )
    return engine.create("new_candidates", query)


def _total(engine: DuckDB, name: str, itemsets: WorkingTable, baskets: WorkingTable, money: Money | None) -> Sql:
    """Total some itemsets over the baskets. Returns a query for (item_ids, count, revenue), with 0 for no money."""
    measures = [totals.BASKETS, totals.revenue(money)] if money else [totals.BASKETS]
    summed = totals.total_itemsets(engine, name, baskets, sql("SELECT item_ids FROM $all", all=itemsets), measures)
    query = "SELECT item_ids, baskets AS count, CAST($revenue AS DECIMAL(38, 8)) AS revenue FROM $totals"
    return sql(query, revenue=sql("revenue" if money else "0"), totals=summed)


def _limits(task: MiningTask, stored: StoredBaskets) -> Limits:
    """The task's limits, lowered to the most itemsets that are worth keeping."""
    worth_keeping = max(_ITEMSETS_ALWAYS_ALLOWED, stored.lines_after(0) // _LINES_PER_ITEMSET)
    return replace(task.limits, max_itemsets=min(task.limits.max_itemsets, worth_keeping))


def _as_lists(levels: Levels) -> Sql:
    """A query for (item_ids, count, revenue) from Apriori's levels. The revenue is 0."""
    itemsets = stacked(sql("SELECT * FROM $level", level=each) for each in levels)
    return load("mining/incremental/listed_itemsets", frequent_items=levels[0], itemsets=itemsets)


def _link_prefixes(engine: DuckDB, name: str, itemsets: Sql, stored: StoredBaskets) -> WorkingTable:
    """Create `IncrementalState.itemsets` from (item_ids, count, revenue)."""
    max_item_id = stored.baskets.numbering.names.rows
    return engine.create(name, load("mining/incremental/linked_itemsets", itemsets=itemsets, max_item_id=max_item_id))
