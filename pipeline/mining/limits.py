"""Refusing a search that explodes: early, but only on proof. Nothing is ever cut off silently."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.mining import forecast
from pipeline.mining.search import Search
from pipeline.statements import load, name, render, sql
from pipeline.text import counted

# A prefix with this many extensions gives at most 2**16 itemsets, and far fewer in practice.
_FEW_EXTENSIONS = 16
# With fewer candidates than this share of the limit, the next level is about as quick to count as to foresee.
_WORTH_A_PROOF = 0.05
_WORTH_A_FORECAST = 3_000_000


class ExplosionError(InputError):
    """There would be more itemsets, or rules, than `--max-itemsets`."""


class Candidates(NamedTuple):
    """What a level gives to the next, as `mining/candidates` finds it."""

    total: float
    most_from_one_prefix: float
    most_descendants: float
    last_prefix: int


@dataclass(frozen=True)
class Limits:
    """In each check, `sizes` has the number of itemsets at each level so far."""

    max_itemsets: int
    max_length: int | None
    by: Sequence[str] = ()
    # An item and its groups in a hierarchy: of any so many items, perhaps only one can be in an itemset.
    tiers: int = 1
    # With `--top`, only so many of the rules that are found are stored.
    counts_rules: bool = True

    def check_found(self, engine: Engine, sizes: Sequence[int]) -> None:
        if sum(sizes) > self.max_itemsets:
            finding = f"At level {len(sizes)} there are over {sum(sizes) - 1:,} itemsets"
            raise self._refusal(engine, finding, sizes[:-1], len(sizes))

    def check_certain(self, engine: Engine, search: Search, sizes: Sequence[int], candidates: Candidates) -> None:
        """Refuse now if the finished levels prove that the later ones would be too large."""
        if not self._could_explode(sizes, candidates) or candidates.total < self.max_itemsets * _WORTH_A_PROOF:
            return
        k = len(sizes)
        level, prefixes, tested = name(search.level(k)), name(search.level(k - 1)), name(search.tested)
        families = engine.rows(load("mining/sure_extensions", level=level, prefixes=prefixes, tested=tested))
        room = min(self.max_length - (k - 1), 64) if self.max_length else 64
        certain = sum(sizes) + sum(
            alike * math.comb(sure // self.tiers, more) for sure, alike, _ in families for more in range(2, room + 1)
        )
        if certain > self.max_itemsets:
            amount = f"{certain:,}" if certain < 1e12 else f"10^{len(str(certain)) - 1}"
            finding = f"Level {k} shows that there would be at least {amount} itemsets"
            raise self._refusal(engine, finding, sizes, k, example_item=families[0][2])

    def check_likely(self, engine: Engine, search: Search, sizes: Sequence[int], candidates: Candidates) -> None:
        """Refuse now if the later levels look too large, and mining part of them shows that they are."""
        # A forecast pays when the level is costly, and can be trusted when no one prefix is much of a slice.
        least = max(_WORTH_A_FORECAST, candidates.most_from_one_prefix * forecast.SLICES * 4)
        if not self._could_explode(sizes, candidates) or candidates.total <= least:
            return
        k, known = len(sizes), sum(sizes)
        found = known + forecast.proven(engine, search, k, self.max_length, self.max_itemsets - known)
        if found > self.max_itemsets:
            raise self._refusal(engine, f"Level {k} leads to at least {found:,} itemsets", sizes, k)

    def check_rules(self, engine: Engine, rules: int, sizes: Sequence[int], k: int, remedy: str) -> None:
        if self.counts_rules and rules > self.max_itemsets:
            finding = f"At level {k} there are over {self.max_itemsets:,} rules"
            raise self._refusal(engine, finding, sizes[: k - 1], k, remedies=[remedy])

    def _could_explode(self, sizes: Sequence[int], candidates: Candidates) -> bool:
        return sum(sizes) + candidates.most_descendants > self.max_itemsets

    def _refusal(
        self,
        engine: Engine,
        finding: str,
        whole: Sequence[int],
        k: int,
        *,
        example_item: int | None = None,
        remedies: Sequence[str] = (),
    ) -> ExplosionError:
        """`whole` has the sizes of the levels that are known in full."""
        if self.by:
            example_item = example_item or engine.row(load("mining/largest_group", level=name(f"level_{k}")))[0]
            finding += f", most of all in the group {self._group_of(engine, example_item)}"
        fitting = [*remedies, *(_safe_count(engine, whole) if k > 1 else ()), *self._safe_length(whole)]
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

    def _group_of(self, engine: Engine, item_id: int) -> str:
        group, baskets = engine.row(sql("SELECT group_key, baskets FROM items WHERE item_id = $item", item=item_id))
        values = (
            f"{column} = {render(value if isinstance(value, int | None) else str(value))}"
            for column, value in zip(self.by, group.values(), strict=True)
        )
        return f"{', '.join(values)} ({counted(baskets, 'basket')})"


def _safe_count(engine: Engine, whole: Sequence[int]) -> list[str]:
    query = load("mining/safe_count", level=name(f"level_{max(2, len(whole))}"), few=_FEW_EXTENSIONS)
    return [f"--min-count {count}" for (count,) in engine.rows(query)]
