"""The interface for finding frequent itemsets, and the miner that runs Apriori on all the baskets.

The other miner, in `incremental/`, corrects the counts that the last run kept.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Protocol

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import apriori
from pipeline.mining.counting import tails
from pipeline.mining.guards.limits import Limits
from pipeline.mining.search import Criteria, Search, new_search
from pipeline.mining.tuning import Tuning
from pipeline.mining.variants import top
from pipeline.mining.variants.targets import Targets
from pipeline.results.schema import Table
from pipeline.statements import Sql


@dataclass(frozen=True)
class MiningTask:
    """What a `rules` command asks of its miner."""

    engine: Engine
    criteria: Criteria
    targets: Targets
    # (group_key, min_count), from `--min-support` and `--min-count`. `--top` may raise them, but never lowers them.
    min_counts: WorkingTable
    limits: Limits
    # As `Search` has them.
    relatives: WorkingTable | None
    tuning: Tuning


@dataclass(frozen=True)
class FrequentItemsets:
    """A miner's answer."""

    search: Search
    # Apriori's levels, from 1.
    levels: Sequence[WorkingTable]
    # (itemset_id, revenue), if the miner knows that without a look at the baskets.
    revenues: WorkingTable | None = None
    # The tables to store for the next run to start from, each with its query.
    to_keep: Mapping[Table, Sql] = field(default_factory=dict)


class Miner(Protocol):
    """Finds the itemsets that reach given minimum counts, which are a table of (group_key, min_count)."""

    @property
    def last_min_counts(self) -> WorkingTable | None:
        """About where the last run's minimum counts ended, if that is known. `--top` starts from there."""

    def mine_trial(self, min_counts: WorkingTable, limits: Limits) -> FrequentItemsets:
        """Mine at minimum counts that `--top` is only trying out."""

    def mine_final(
        self, min_counts: WorkingTable, limits: Limits, last_trial: Sequence[WorkingTable] | None
    ) -> FrequentItemsets:
        """Mine for the result. `last_trial` has the levels of a trial whose minimum counts were no higher."""


@dataclass(frozen=True)
class AprioriMiner:
    """Runs Apriori on all the baskets."""

    task: MiningTask
    # No search will go below these minimum counts, so all can share the tails of the items that reach them.
    lowest_min_counts: WorkingTable
    last_min_counts: None = None

    def mine_trial(self, min_counts: WorkingTable, limits: Limits) -> FrequentItemsets:
        search = self.search_at(min_counts)
        return FrequentItemsets(search, apriori.frequent_itemsets(self.task.engine, search, limits))

    def mine_final(
        self, min_counts: WorkingTable, limits: Limits, last_trial: Sequence[WorkingTable] | None
    ) -> FrequentItemsets:
        if not last_trial:
            return self.mine_trial(min_counts, limits)
        search = self.search_at(min_counts)
        return FrequentItemsets(search, top.prune_levels(self.task.engine.local, search, last_trial))

    def search_at(self, min_counts: WorkingTable) -> Search:
        """Set up a search of all the baskets."""
        task = self.task
        return new_search(
            task.engine.local,
            lambda: self._tails,
            task.targets.items,
            min_counts,
            task.tuning,
            has_targets=bool(task.targets.item_ids),
            relatives=task.relatives,
        )

    @cached_property
    def _tails(self) -> tails.Tails:
        task, targets = self.task, self.task.targets
        baskets, has_targets = targets.baskets(), bool(targets.item_ids)
        return tails.lay_out(
            task.engine, baskets, targets.items, self.lowest_min_counts, task.tuning, has_targets=has_targets
        )
