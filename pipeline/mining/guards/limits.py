"""Refusing a search that explodes: early, but only on proof. Nothing is ever cut off silently."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.mining.guards import forecast
from pipeline.mining.search import Search
from pipeline.statements import load, render, sql
from pipeline.text import counted

# A prefix with this many extensions gives at most 2**16 itemsets, and far fewer in practice.
_FEW_EXTENSIONS = 16
# With fewer candidates than this share of the limit, the next level is about as quick to count as to foresee.
_WORTH_A_PROOF = 0.05


class ExplosionError(InputError):
    """There would be more itemsets, or rules, than `--max-itemsets`."""


class Candidates(NamedTuple):
    """What a level gives to the next, as `mining/levels/candidates` finds it."""

    total: float
    most_from_one_prefix: float
    most_descendants: float


@dataclass(frozen=True)
class Limits:
    """In each check, `found` are the levels so far."""

    max_itemsets: int
    max_length: int | None
    by: Sequence[str] = ()
    # An item and its groups in a hierarchy: of any so many items, perhaps only one can be in an itemset.
    tiers: int = 1
    # With `--top`, only so many of the rules that are found are stored.
    counts_rules: bool = True
    # The search is that of `affinities`, which has other options.
    is_of_pairs: bool = False

    def check_found(self, engine: Engine, search: Search, found: Sequence[WorkingTable]) -> None:
        if self.is_of_pairs:
            self.check_pairs(_total(found[1:]))
        elif (total := _total(found)) > self.max_itemsets:
            finding = f"At level {len(found)} there are over {total - 1:,} itemsets"
            raise self._refusal(engine, search, finding, found, found[:-1])

    def check_pairs(self, pairs: int) -> None:
        if pairs > self.max_itemsets:
            raise ExplosionError(
                f"There are over {self.max_itemsets:,} pairs. Nothing was stored. Raise --min-count or --max-pairs."
            )

    def check_certain(
        self, engine: Engine, search: Search, found: Sequence[WorkingTable], candidates: Candidates
    ) -> None:
        """Refuse now if the finished levels prove that the later ones would be too large."""
        if not self._could_explode(found, candidates) or candidates.total < self.max_itemsets * _WORTH_A_PROOF:
            return
        k, tables = len(found), {"level": found[-1], "prefixes": found[-2], "items": search.items}
        families = engine.rows(load("mining/guards/sure_extensions", tested=search.tested, **tables))
        room = min(self.max_length - (k - 1), 64) if self.max_length else 64
        certain = _total(found) + sum(
            alike * math.comb(sure // self.tiers, more) for sure, alike, _ in families for more in range(2, room + 1)
        )
        if certain > self.max_itemsets:
            amount = f"{certain:,}" if certain < 1e12 else f"10^{len(str(certain)) - 1}"
            finding = f"Level {k} shows that there would be at least {amount} itemsets"
            raise self._refusal(engine, search, finding, found, found, example_item=families[0][2])

    def check_likely(
        self,
        engine: Engine,
        search: Search,
        found: Sequence[WorkingTable],
        bitmaps: WorkingTable,
        candidates: Candidates,
    ) -> None:
        """Refuse now if the later levels look too large, and mining part of them shows that they are."""
        # A forecast pays when the level is costly, and can be trusted when no one prefix is much of a slice.
        least = max(search.tuning.worth_a_forecast, candidates.most_from_one_prefix * search.tuning.slices * 4)
        if not self._could_explode(found, candidates) or candidates.total <= least:
            return
        known = _total(found)
        total = known + forecast.proven(engine, search, found, bitmaps, self.max_length, self.max_itemsets - known)
        if total > self.max_itemsets:
            finding = f"Level {len(found)} leads to at least {total:,} itemsets"
            raise self._refusal(engine, search, finding, found, found)

    def check_rules(
        self, engine: Engine, search: Search, rules: int, found: Sequence[WorkingTable], whole: int, remedy: str
    ) -> None:
        """Of the levels, so many are `whole`: known to give few enough rules."""
        if self.counts_rules and rules > self.max_itemsets:
            finding = f"At level {len(found)} there are over {self.max_itemsets:,} rules"
            raise self._refusal(engine, search, finding, found, found[:whole], remedies=[remedy])

    def _could_explode(self, found: Sequence[WorkingTable], candidates: Candidates) -> bool:
        return _total(found) + candidates.most_descendants > self.max_itemsets

    def _refusal(
        self,
        engine: Engine,
        search: Search,
        finding: str,
        found: Sequence[WorkingTable],
        whole: Sequence[WorkingTable],
        *,
        example_item: int | None = None,
        remedies: Sequence[str] = (),
    ) -> ExplosionError:
        """`whole` are the levels that are known in full."""
        if self.by:
            largest = load("mining/guards/largest_group", level=found[-1], items=search.items)
            finding += (
                f", most of all in the group {self._group_of(engine, search, example_item or engine.row(largest)[0])}"
            )
        safe_count = _safe_count(engine, found[max(2, len(whole)) - 1]) if len(found) > 1 else []
        fitting = [*remedies, *safe_count, *self._safe_length([level.rows for level in whole])]
        return ExplosionError(
            f"{finding}; --max-itemsets is {self.max_itemsets:,}. Nothing was stored. "
            f"Raise --min-support or --max-itemsets{', or try ' + ' or '.join(fitting) if fitting else ''}."
        )

    def _safe_length(self, whole: Sequence[int]) -> list[str]:
        for length in range(len(whole), 1, -1):
            # Each itemset of k items gives at most k rules with one item on the right.
            if sum(k * size for k, size in enumerate(whole[:length], 1)) <= self.max_itemsets:
                return [f"--max-length {length}"]
        return []

    def _group_of(self, engine: Engine, search: Search, item_id: int) -> str:
        group, baskets = engine.row(
            sql("SELECT group_key, baskets FROM $items WHERE item_id = $item", items=search.items, item=item_id)
        )
        values = (
            f"{column} = {render(value if isinstance(value, int | None) else str(value))}"
            for column, value in zip(self.by, group.values(), strict=True)
        )
        return f"{', '.join(values)} ({counted(baskets, 'basket')})"


def _total(levels: Sequence[WorkingTable]) -> int:
    return sum(level.rows for level in levels)


def _safe_count(engine: Engine, level: WorkingTable) -> list[str]:
    query = load("mining/guards/safe_count", level=level, few=_FEW_EXTENSIONS)
    return [f"--min-count {count}" for (count,) in engine.rows(query)]
