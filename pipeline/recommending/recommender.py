"""One basket's suggestions, from weights that are held in memory. They are those that `recommend` stores."""

import unicodedata
from collections.abc import Iterable, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings.schema import STORED_PAIR_ITEMS
from pipeline.matrix import Indices
from pipeline.mining.output import stored_bands
from pipeline.recommending.by_rules import check_known
from pipeline.recommending.by_weights import copied
from pipeline.recommending.schema import PAIR_BANDS, RECOMMENDATIONS
from pipeline.recommending.scoring import UNIT
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Answer, Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.bands import in_band
from pipeline.statements import sql
from pipeline.text import listed


class Suggestion(NamedTuple):
    item: str
    label: str | None
    # Both are None for a best seller that fills the list.
    score: float | None
    because: list[str] | None


class Recommender:
    """What `affinities` learnt, loaded once. It needs the database no more, and any number of threads may ask it."""

    def __init__(self, engine: DuckDB, stored: Catalog) -> None:
        model, self.by = copied(engine, stored)
        self._bands = stored_bands(engine, stored, PAIR_BANDS.name)
        query = "SELECT group_text, item_id, item, label, base FROM $items ORDER BY group_id, place"
        rows = engine.rows(sql(query, items=model.items))
        self._names = {item_id: (item, label) for _, item_id, item, label, _ in rows}
        # For each group, from its best seller down.
        self._ids: dict[tuple[str | None, ...], dict[str, int]] = {}
        self._bases = np.zeros(max(self._names) + 1, np.int64)
        for group, item_id, item, _, base in rows:
            self._ids.setdefault(tuple(group), {})[item], self._bases[item_id] = item_id, base
        weights = engine.arrays(sql("FROM $weights ORDER BY item_id", weights=model.weights))
        self._suggested, self._weights = weights["suggested"], weights["weight"]
        self._starts = np.searchsorted(weights["item_id"], np.arange(len(self._bases) + 1))

    def __call__(
        self, items: Iterable[object], top: int = 5, *, exclude: Iterable[object] = (), group: Sequence[object] = ()
    ) -> list[Suggestion]:
        """Items that it does not know are passed over. After `by`, `group` has the basket's value of each column."""
        if isinstance(items, str) or isinstance(exclude, str) or top < 1:
            raise InputError("Give the items, and those to exclude, as lists, and a top of 1 or more.")
        values = tuple(
            None if each is None else _tidy(each) for each in ([group] if isinstance(group, str | int) else group)
        )
        if (ids := self._ids.get(values)) is None:
            wanted = f"the basket's {listed(self.by)}" if self.by else "nothing, since there are no groups"
            raise InputError(f"There is no group {list(values)}. As group=, give {wanted}.")
        held, barred = ({ids[name] for name in map(self._item, each) if name in ids} for each in (items, exclude))
        found = self._scored(np.array(sorted(held), int), held | barred, top)
        barred |= held | found.keys()
        fillers = islice((each for each in ids.values() if each not in barred), top - len(found))
        return [*found.values(), *(Suggestion(*self._names[each], None, None) for each in fillers)]

    def _item(self, name: object) -> str:
        return in_band(_tidy(name), self._bands) if self._bands else _tidy(name)

    def _scored(self, held: Indices, barred: set[int], top: int) -> dict[int, Suggestion]:
        starts, lengths = self._starts[held], self._starts[held + 1] - self._starts[held]
        rows = np.arange(lengths.sum()) + (starts - lengths.cumsum() + lengths).repeat(lengths)
        sources, suggested, weights = held.repeat(lengths), self._suggested[rows], self._weights[rows]
        candidates, places = np.unique(suggested, return_inverse=True)
        scores = np.bincount(places, weights, len(candidates)) + self._bases[candidates]
        ranked = (at for at in np.argsort(-scores, kind="stable") if scores[at] > 0 and candidates[at] not in barred)
        found = {}
        for at in islice(ranked, top):
            terms = np.flatnonzero((places == at) & (weights > 0))
            strongest = terms[np.argsort(-weights[terms], kind="stable")[:3]]
            because = [
                self._names[sources[each]][0] for each in strongest if 3 * weights[each] >= weights[strongest[0]]
            ]
            found[int(candidates[at])] = Suggestion(
                *self._names[candidates[at]], float(scores[at] / UNIT), because or None
            )
        return found


def for_one(workspace: Workspace, analysis: str, items: Sequence[str], top: int, excluded: Sequence[str]) -> Outcome:
    engine = workspace.engine
    with workspace.reading(analysis) as stored:
        recommender, known = Recommender(engine, stored), stored[STORED_PAIR_ITEMS.name]
        items = list(map(recommender._item, items))
        check_known(engine, items, known, recommender.by)
        labels = engine.rows(sql("SELECT item, label FROM $known WHERE item IN ($items)", known=known, items=items))
    found = enumerate(recommender(items, top, exclude=excluded), 1)
    rows = [("1", rank, each.item, None, None, None, *each[1:]) for rank, each in found]
    return Outcome(
        len(items), labels=dict(labels), answer=Answer(RECOMMENDATIONS.name, [*RECOMMENDATIONS.columns], rows)
    )


def _tidy(name: object) -> str:
    return unicodedata.normalize("NFC", str(name).strip())
