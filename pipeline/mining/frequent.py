"""The one way to ask for frequent itemsets, and the answer that a fresh search gives.

The other answer, from counts that the last run kept, is in `incremental/margin.py`.
"""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Protocol

from pipeline.engines import Engine, WorkingTable
from pipeline.mining import apriori
from pipeline.mining.guards.limits import Limits
from pipeline.mining.layout import tails
from pipeline.mining.search import Criteria, Search, Tails, searching
from pipeline.mining.tuning import Tuning
from pipeline.mining.variants import top
from pipeline.mining.variants.targets import Targets
from pipeline.results.schema import Table
from pipeline.statements import Sql


@dataclass(frozen=True)
class Problem:
    """What is to be mined. Here and below, thresholds are a table (group_key, min_count)."""

    engine: Engine
    criteria: Criteria
    targets: Targets
    # The lowest thresholds that may be asked for.
    floors: WorkingTable
    limits: Limits
    relatives: WorkingTable | None
    tuning: Tuning

    def searches(self, lowest: Callable[[], WorkingTable]) -> Callable[[WorkingTable], Search]:
        """Gives the search at any thresholds down to `lowest`. They share one layout, made when it is first needed."""
        items, has_targets = self.targets.items, bool(self.targets.sides)

        @cache
        def layout() -> Tails:
            baskets = self.targets.baskets()
            return tails.of_baskets(self.engine, baskets, items, lowest(), self.tuning, has_targets=has_targets)

        return lambda thresholds: searching(
            self.engine.local,
            layout,
            items,
            thresholds,
            has_targets=has_targets,
            relatives=self.relatives,
            tuning=self.tuning,
        )


@dataclass(frozen=True)
class Frequent:
    search: Search
    # As `apriori.frequent_itemsets` gives them.
    levels: Sequence[WorkingTable]
    # (itemset_id, revenue), if that is known without a look at the baskets.
    revenues: WorkingTable | None = None
    # The tables that the next run can start from.
    to_keep: Mapping[Table, Sql] = field(default_factory=dict)


class FrequentItemsets(Protocol):
    @property
    def first_guess(self) -> WorkingTable | None:
        """For `--top`: thresholds that are known to be near the last."""

    def trial(self, thresholds: WorkingTable, limits: Limits) -> Frequent:
        """At thresholds that `--top` may go on to change."""

    def final(self, thresholds: WorkingTable, limits: Limits, last_trial: Sequence[WorkingTable] | None) -> Frequent:
        """At the thresholds of the result. `last_trial` has the levels at thresholds that were no higher."""


@dataclass(frozen=True)
class Fresh:
    """Apriori, on all the baskets."""

    engine: Engine
    search_at: Callable[[WorkingTable], Search]
    first_guess: None = None

    def trial(self, thresholds: WorkingTable, limits: Limits) -> Frequent:
        search = self.search_at(thresholds)
        return Frequent(search, apriori.frequent_itemsets(self.engine, search, limits))

    def final(self, thresholds: WorkingTable, limits: Limits, last_trial: Sequence[WorkingTable] | None) -> Frequent:
        if not last_trial:
            return self.trial(thresholds, limits)
        search = self.search_at(thresholds)
        return Frequent(search, top.levels_within(self.engine.local, search, last_trial))


def fresh(problem: Problem) -> FrequentItemsets:
    return Fresh(problem.engine, problem.searches(lambda: problem.floors))
