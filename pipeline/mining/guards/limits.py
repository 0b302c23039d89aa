"""The checks that refuse a search that is too large: early, but only on proof. Nothing is ever cut off silently."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.engines import WorkingTable
from pipeline.errors import InputError
from pipeline.mining.guards import forecast
from pipeline.mining.search import Levels, Search
from pipeline.statements import load, render, sql
from pipeline.text import counted

# A prefix that this many items extend gives at most 2**16 itemsets, and far fewer in practice.
_FEW_EXTENSIONS = 16
# With fewer candidates than this share of the limit, the next level is about as quick to count as to bound.
_WORTH_A_BOUND = 0.05
# A forecast can be trusted if a slice has this many times the candidates of the largest prefix.
_PREFIXES_PER_SLICE = 4


class ExplosionError(InputError):
    """There would be more itemsets, rules or sequences than `--max-itemsets`."""


def refusal(finding: str, max_itemsets: int, remedies: Sequence[str]) -> ExplosionError:
    """Word the error, from what was found and the settings that would fit."""
    return ExplosionError(
        f"{finding}; --max-itemsets is {max_itemsets:,}. Nothing was stored. "
        f"Raise --min-support or --max-itemsets{', or try ' + ' or '.join(remedies) if remedies else ''}."
    )


def blame_group(by: Sequence[str], group_key: Mapping[str, object], size: str) -> str:
    """Name a group at the end of a finding, as in ", most of all in the group store = 298 (1,550 baskets)"."""
    values = (
        f"{column} = {render(value if isinstance(value, int | None) else str(value))}"
        for column, value in zip(by, group_key.values(), strict=True)
    )
    return f", most of all in the group {', '.join(values)} ({size})"


class CandidateCounts(NamedTuple):
    """How many candidates a level's self-join would give."""

    total: float
    most_from_one_prefix: float
    # An upper bound on the itemsets of all later levels.
    most_descendants: float


@dataclass(frozen=True)
class Limits:
    """How large a search may be. Each check takes the levels so far, and raises `ExplosionError` if it fails."""

    max_itemsets: int
    max_length: int | None
    # The columns of `--by`, so that a refusal can name the group that is to blame.
    by: Sequence[str] = ()
    # How many tiers `--hierarchy` has. Up to that many items may be relatives, of which an itemset can hold only one.
    tiers: int = 1
    # Whether `max_itemsets` limits the rules too. It does not with `--top`, which stores only the best.
    applies_to_rules: bool = True

    def check_total(self, search: Search, levels: Levels) -> None:
        """Refuse if the levels have too many itemsets already. The last level may be unfinished."""
        if (total := _total(levels)) > self.max_itemsets:
            finding = f"At level {len(levels)} there are over {total - 1:,} itemsets"
            raise self._refusal(search, finding, levels, finished=len(levels) - 1)

    def check_lower_bound(self, search: Search, levels: Levels, candidates: CandidateCounts) -> None:
        """Refuse if the counts so far prove that later levels would have too many itemsets."""
        if not self._could_explode(levels, candidates) or candidates.total < self.max_itemsets * _WORTH_A_BOUND:
            return
        k, tables = len(levels), {"level": levels[-1], "prefixes": levels[-2], "items": search.items}
        rows = search.engine.local.rows(
            load("mining/guards/sure_extensions", tested_count=search.tested_count, **tables)
        )
        # Any two or more of a prefix's sure extensions make a frequent itemset of a later level.
        most_added = min(self.max_length - (k - 1), 64) if self.max_length else 64
        bound = _total(levels) + sum(
            prefixes * math.comb(extensions // self.tiers, added)
            for extensions, prefixes, _ in rows
            for added in range(2, most_added + 1)
        )
        if bound > self.max_itemsets:
            amount = f"{bound:,}" if bound < 1e12 else f"10^{len(str(bound)) - 1}"
            finding = f"Level {k} shows that there would be at least {amount} itemsets"
            raise self._refusal(search, finding, levels, finished=k, blamed_item=rows[0][2])

    def check_forecast(
        self, search: Search, levels: Levels, bitmaps: WorkingTable, candidates: CandidateCounts
    ) -> None:
        """Refuse if a sample of the later levels looks too large, and mining their cheapest part proves it."""
        trustworthy = candidates.most_from_one_prefix * forecast.SLICES * _PREFIXES_PER_SLICE
        fewest = max(search.tuning.candidates_worth_a_forecast, trustworthy)
        if not self._could_explode(levels, candidates) or candidates.total <= fewest:
            return
        so_far = _total(levels)
        room = self.max_itemsets - so_far
        if (later := forecast.count_later_itemsets(search, levels, bitmaps, self.max_length, room)) > room:
            finding = f"Level {len(levels)} leads to at least {so_far + later:,} itemsets"
            raise self._refusal(search, finding, levels, finished=len(levels))

    def check_rules(self, search: Search, rules: int, levels: Levels, finished: int, remedy: str) -> None:
        """Refuse if the levels give too many rules. The first `finished` levels are known to give few enough."""
        if self.applies_to_rules and rules > self.max_itemsets:
            finding = f"At level {len(levels)} there are over {self.max_itemsets:,} rules"
            raise self._refusal(search, finding, levels, finished=finished, remedy=remedy)

    def _could_explode(self, levels: Levels, candidates: CandidateCounts) -> bool:
        return _total(levels) + candidates.most_descendants > self.max_itemsets

    def _refusal(
        self, search: Search, finding: str, levels: Levels, *, finished: int, blamed_item: int = 0, remedy: str = ""
    ) -> ExplosionError:
        """Word the error, with any group to blame, and settings that the first `finished` levels suggest would fit."""
        if self.by:
            finding += self._group_to_blame(search, levels[-1], blamed_item)
        remedies = [remedy] if remedy else []
        if len(levels) > 1:
            query = load("mining/guards/safe_min_count", level=levels[max(2, finished) - 1], few=_FEW_EXTENSIONS)
            remedies += [f"--min-count {min_count}" for (min_count,) in search.engine.local.rows(query)]
        if max_length := self._safe_max_length(levels[:finished]):
            remedies.append(f"--max-length {max_length}")
        return refusal(finding, self.max_itemsets, remedies)

    def _safe_max_length(self, levels: Levels) -> int | None:
        """The greatest length, from 2, at which even the rules of these levels are sure to fit."""
        for length in range(len(levels), 1, -1):
            # Each itemset of k items gives at most k rules with one item on the right.
            if sum(k * level.rows for k, level in enumerate(levels[:length], 1)) <= self.max_itemsets:
                return length
        return None

    def _group_to_blame(self, search: Search, level: WorkingTable, item_id: int) -> str:
        """Blame the item's group or, for 0, the one with most itemsets."""
        if not item_id:
            query = (
                "SELECT min(item_id) AS example FROM $level JOIN $items USING (item_id)\n"
                "GROUP BY group_key ORDER BY count(*) DESC, example LIMIT 1"
            )
            (item_id,) = search.engine.local.row(sql(query, level=level, items=search.items))
        query = "SELECT group_key, baskets FROM $items WHERE item_id = $item"
        group, baskets = search.engine.local.row(sql(query, items=search.items, item=item_id))
        return blame_group(self.by, group, counted(baskets, "basket"))


def _total(levels: Levels) -> int:
    return sum(level.rows for level in levels)
