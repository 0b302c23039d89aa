"""The miner that takes its itemsets from the incremental state, and runs Apriori only where that falls short."""

from dataclasses import dataclass, replace

from pipeline.engines import WorkingTable
from pipeline.mining import apriori
from pipeline.mining.guards.limits import ExplosionError, Limits
from pipeline.mining.incremental import state as states
from pipeline.mining.incremental.state import KEPT, IncrementalState
from pipeline.mining.miner import FrequentItemsets, Miner, MiningTask
from pipeline.mining.search import Levels
from pipeline.sales.stored.baskets import StoredBaskets
from pipeline.statements import load, sql

# With `--top`, the minimum count is not known in advance. The next run starts at this many eighths of this run's.
_EIGHTHS_TO_START_AT = 7


def choose_miner(task: MiningTask, stored: StoredBaskets) -> Miner:
    """Return the incremental miner, with the last run's state brought up to date, or else plain Apriori."""
    # Few lines are as quick to mine afresh, and kept counts do not tell which baskets hold the chosen items.
    if task.criteria.targets or stored.lines_after(0) < task.tuning.lines_worth_correcting:
        return Miner(task, task.min_counts)
    lowest = states.lower_counts(task.engine.local, "lowest_min_counts", task.min_counts)
    state = states.bring_up_to_date(task, stored)
    return IncrementalMiner(task, lowest, state.min_counts if state else None, stored=stored, state=state)


@dataclass(frozen=True, kw_only=True)
class IncrementalMiner(Miner):
    """Answers from the last run's state if that reaches low enough. Its final answer has the state for the next run."""

    stored: StoredBaskets
    # None if the last run kept none, or its margin is used up.
    state: IncrementalState | None

    def mine_trial(self, min_counts: WorkingTable, limits: Limits) -> FrequentItemsets:
        if state := self._covering_state(min_counts):
            return self._read_levels(state, min_counts, limits)
        return super().mine_trial(min_counts, limits)

    def mine_final(self, min_counts: WorkingTable, last_trial: Levels | None) -> FrequentItemsets:
        stored, next_min_counts = self.stored, self._next_min_counts(min_counts)
        state = self._covering_state(min_counts)
        if not state and stored.changes and not stored.changes.baskets.rows and states.is_kept(stored):
            # The sales are the same, so someone is trying out a threshold. The kept state may serve later runs again.
            tables = (KEPT.itemsets, KEPT.min_counts)
            as_before = {each: sql("FROM $table", table=stored.update.catalog[each.name]) for each in tables}
            return replace(super().mine_final(min_counts, last_trial), to_keep=as_before)
        itemset_criteria = repr(replace(self.task.criteria, min_confidence=0, min_lift=None))
        if not (state or self._was_too_large(itemset_criteria)):
            try:
                state = states.build(self, stored, next_min_counts)
            except ExplosionError:
                last_trial = None  # The attempt has replaced that trial's levels with its own.
        if not state:
            note = {KEPT.too_large: sql("SELECT $criteria AS criteria", criteria=itemset_criteria)}
            return replace(super().mine_final(min_counts, last_trial), to_keep=note)
        kept_min_counts = load(
            "mining/incremental/kept_min_counts",
            min_counts=state.min_counts,
            next_min_counts=next_min_counts,
            last_mined_partition=state.last_mined_partition,
            max_length=self.task.criteria.max_length,
        )
        kept_itemsets = sql("SELECT itemset_id, item_ids, count, revenue FROM $all", all=state.itemsets)
        to_keep = {KEPT.min_counts: kept_min_counts, KEPT.itemsets: kept_itemsets}
        return replace(self._read_levels(state, min_counts, self.task.limits), to_keep=to_keep)

    def _next_min_counts(self, final: WorkingTable) -> WorkingTable:
        """The minimum counts that the next run will start at: the user's own or, with `--top`, just below the final."""
        query = (
            "SELECT group_key, greatest(lowest.min_count, final.min_count * $eighths // 8) AS min_count\n"
            "FROM $lowest AS lowest JOIN $final AS final USING (group_key)"
        )
        tables = {"lowest": self.task.min_counts, "final": final}
        return self.task.engine.local.create("next_min_counts", sql(query, eighths=_EIGHTHS_TO_START_AT, **tables))

    def _covering_state(self, min_counts: WorkingTable) -> IncrementalState | None:
        """The state, if it is sure to have every itemset that reaches these minimum counts."""
        query = (
            "SELECT 1 FROM $asked AS asked JOIN $covered AS covered USING (group_key)\n"
            "WHERE asked.min_count < covered.min_count"
        )
        if self.state and not self.task.engine.rows(sql(query, asked=min_counts, covered=self.state.min_counts)):
            return self.state
        return None

    def _read_levels(self, state: IncrementalState, min_counts: WorkingTable, limits: Limits) -> FrequentItemsets:
        """Pick out of the state the levels that Apriori would find."""
        engine, search = self.task.engine.local, self.search_at(min_counts)
        query = (
            "SELECT itemset_id, prefix_id, item_id, itemsets.count\n"
            "FROM $itemsets AS itemsets JOIN $items USING (item_id) WHERE length = $k AND itemsets.count >= min_count"
        )
        levels = [apriori.frequent_items(search)]
        while True:
            limits.check_total(search, levels)
            k = len(levels) + 1
            level = engine.create(f"level_{k}", sql(query, itemsets=state.itemsets, items=search.items, k=k))
            if not level.rows:
                break
            levels.append(level)
        if not self.stored.baskets.roles.amount:
            return FrequentItemsets(search, levels)
        revenues = engine.view("revenues", sql("SELECT itemset_id, revenue FROM $all", all=state.itemsets))
        return FrequentItemsets(search, levels, revenues)

    def _was_too_large(self, criteria: str) -> bool:
        """Whether the last run gave up on a state for these same criteria, and its lines are still in use."""
        catalog, note = self.stored.update.catalog, KEPT.too_large.name
        if not (self.stored.update.pieces.touched and catalog.has(note)):
            return False
        return self.task.engine.rows(sql("SELECT criteria FROM $note", note=catalog[note])) == [(criteria,)]
