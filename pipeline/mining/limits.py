"""Refusing a search that explodes, before it does. Nothing is ever cut off silently."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.mining import forecast
from pipeline.mining.levels import Search
from pipeline.statements import load, name, render, sql
from pipeline.text import counted

# A prefix with this many extensions gives at most 2**16 itemsets, and far fewer in practice.
_FEW_EXTENSIONS = 16
# A forecast is an estimate, so it must pass the limit by this factor.
_FORECAST_MARGIN = 1.2


class ExplosionError(InputError):
    """There would be more itemsets, or rules, than `--max-itemsets`."""


@dataclass(frozen=True)
class Limits:
    max_itemsets: int
    max_length: int | None
    by: Sequence[str] = ()
    # An item and its groups in a hierarchy: of any so many items, perhaps only one can be in an itemset.
    tiers: int = 1

    def check_found(self, engine: Engine, sizes: Sequence[int]) -> None:
        if sum(sizes) > self.max_itemsets:
            raise self._refusal(
                engine, f"At level {len(sizes)} there are over {sum(sizes) - 1:,} itemsets", sizes[:-1], len(sizes)
            )

    def check_likely(self, engine: Engine, search: Search, sizes: Sequence[int]) -> None:
        """Refuse now if samples of the later levels are all well over the limit."""
        k, most = len(sizes), self.max_itemsets * _FORECAST_MARGIN
        if forecast.exceeds(engine, search, k, self.max_length, most - sum(sizes)):
            raise self._refusal(engine, f"Samples of level {k} lead to over {most:,.0f} itemsets", sizes, k)

    def check_certain(self, engine: Engine, search: Search, sizes: Sequence[int]) -> None:
        """Refuse now if the finished levels prove that the later ones would be too large."""
        k = len(sizes)
        query = load(
            "mining/sure_extensions",
            level=name(f"level_{k}"),
            prefixes=name(f"level_{k - 1}"),
            tested=name(search.tested),
        )
        families = engine.rows(query)
        room = self.max_length - (k - 1) if self.max_length else 64
        certain = sum(sizes) + sum(
            prefixes * math.comb(sure // self.tiers, more)
            for sure, prefixes, _ in families
            for more in range(2, min(room, 64) + 1)
        )
        if certain > self.max_itemsets:
            amount = f"{certain:,}" if certain < 1e12 else f"10^{len(str(certain)) - 1}"
            raise self._refusal(
                engine, f"Level {k} shows that there would be at least {amount} itemsets", sizes, k, families[0][2]
            )

    def check_rules(self, engine: Engine, rules: int, sizes: Sequence[int], k: int, remedy: str) -> None:
        if rules > self.max_itemsets:
            raise self._refusal(
                engine, f"At level {k} there are over {self.max_itemsets:,} rules", sizes[: k - 1], k, remedy=remedy
            )

    def _refusal(
        self,
        engine: Engine,
        finding: str,
        whole: Sequence[int],
        k: int,
        example_item: int | None = None,
        remedy: str = "",
    ) -> ExplosionError:
        """`whole` has the sizes of the levels that are known in full."""
        if self.by:
            example_item = example_item or engine.row(load("mining/largest_group", level=name(f"level_{k}")))[0]
            finding += f", most of all in the group {self._group_of(engine, example_item)}"
        fitting = [remedy] if remedy else []
        if k > 1:
            last = name(f"level_{max(2, len(whole))}")
            fitting += [
                f"--min-count {count}"
                for (count,) in engine.rows(load("mining/safe_count", level=last, few=_FEW_EXTENSIONS))
            ]
        # Each itemset of n items gives at most n rules with one item on the right.
        lengths = [
            n
            for n in range(2, len(whole) + 1)
            if sum(at * size for at, size in enumerate(whole[:n], 1)) <= self.max_itemsets
        ]
        fitting += [f"--max-length {lengths[-1]}"] if lengths else []
        return ExplosionError(
            f"{finding}; --max-itemsets is {self.max_itemsets:,}. Nothing was stored. "
            f"Raise --min-support or --max-itemsets{', or try ' + ' or '.join(fitting) if fitting else ''}."
        )

    def _group_of(self, engine: Engine, item_id: int) -> str:
        group, baskets = engine.row(sql("SELECT group_key, baskets FROM items WHERE item_id = $item", item=item_id))
        values = (
            f"{column} = {render(value if isinstance(value, int | None) else str(value))}"
            for column, value in zip(self.by, group.values(), strict=True)
        )
        return f"{', '.join(values)} ({counted(baskets, 'basket')})"
