"""Suggestions for one basket at a time, from a model in memory: `pipeline.recommender`, and `recommend --items`."""

import math
import unicodedata
from collections.abc import Iterable, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.findings.schema import STORED_PAIR_ITEMS
from pipeline.matrix import Indices
from pipeline.mining.output import stored_bands
from pipeline.recommending.model import stored_model
from pipeline.recommending.new_baskets import check_one_basket
from pipeline.recommending.schema import PAIR_BANDS, RECOMMENDATIONS
from pipeline.recommending.scorer import Scorer
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Answer, Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.bands import in_band
from pipeline.statements import sql
from pipeline.text import listed


class Suggestion(NamedTuple):
    """An item for a basket, with the items of the basket that led to it."""

    item: str
    label: str | None
    # Both are None for a best seller that fills the list.
    score: float | None
    because: list[str] | None


class Recommender:
    """What `affinities` learnt, loaded once. It needs the database no more, and any number of threads may ask it."""

    def __init__(self, engine: DuckDB, stored: Catalog, included: Sequence[str] = ()) -> None:
        model, self.by = stored_model(engine, stored, included=included)
        self._scorer = Scorer(engine, model)
        self._bands = stored_bands(engine, stored, PAIR_BANDS.name)
        rows = engine.rows(sql("SELECT group_text, group_id, item_id, item, label FROM $items", items=model.items))
        self._group_ids = {tuple(group): group_id for group, group_id, _, _, _ in rows}
        self._item_ids = {(group_id, item): item_id for _, group_id, item_id, item, _ in rows}
        self._items_and_labels = {item_id: (item, label) for _, _, item_id, item, label in rows}

    def __call__(
        self, items: Iterable[object], top: int = 5, *, exclude: Iterable[object] = (), group: Sequence[object] = ()
    ) -> list[Suggestion]:
        """Suggest items that the basket lacks, from the best. Items that the model does not know are passed over.

        If `affinities` ran with `by`, `group` has the basket's value of each of those columns.
        """
        if isinstance(items, str) or isinstance(exclude, str) or top < 1:
            raise InputError("Give the items, and those to exclude, as lists, and a top of 1 or more.")
        group_id = self._group_id(group)
        item_ids, excluded = self._known_ids(items, group_id), self._known_ids(exclude, group_id)
        one_row = np.ones(len(item_ids)), item_ids, np.array([0, len(item_ids)], np.int32)
        basket = csr_array(one_row, (1, self._scorer.item_columns))
        best = self._scorer.suggest(basket, np.array([group_id]), top, excluded)
        reasons = [self._items_and_labels[each][0] for each in best.reason_ids.tolist()]
        because = [reasons[start:stop] or None for start, stop in pairwise(best.reason_starts.tolist())]
        return [
            Suggestion(*self._items_and_labels[item_id], None if math.isnan(score) else score, names)
            for item_id, score, names in zip(best.item_ids.tolist(), best.scores.tolist(), because, strict=True)
        ]

    def stored_name(self, item: object) -> str:
        """Spell an item as `affinities` would have stored it. A numeric attribute becomes its band."""
        return in_band(_tidy(item), self._bands) if self._bands else _tidy(item)

    def _known_ids(self, items: Iterable[object], group_id: int) -> Indices:
        ids = {self._item_ids.get((group_id, self.stored_name(item))) for item in items}
        return np.array([*ids - {None}], np.int32)

    def _group_id(self, group: Sequence[object]) -> int:
        values = [group] if isinstance(group, str | int) else group
        texts = tuple(None if each is None else _tidy(each) for each in values)
        if texts not in self._group_ids:
            expected = f"the basket's {listed(self.by)}" if self.by else "nothing, since there are no groups"
            raise InputError(f"There is no group {list(texts)}. As group=, give {expected}.")
        return int(self._group_ids[texts])


def recommend_for_items(
    workspace: Workspace,
    analysis: str,
    items: Sequence[str],
    top: int,
    excluded: Sequence[str],
    included: Sequence[str],
) -> Outcome:
    """Answer `--items`, and store nothing."""
    engine = workspace.engine
    with workspace.reading(analysis) as stored:
        recommender, known_items = Recommender(engine, stored, included), stored[STORED_PAIR_ITEMS.name]
        items = [recommender.stored_name(item) for item in items]
        check_one_basket(engine, items, known_items, recommender.by)
        query = sql("SELECT item, label FROM $known WHERE item IN ($items)", known=known_items, items=items)
        labels = dict(engine.rows(query))
    # The basket's key is 1. No rule is behind a suggestion, so it has no confidence, lift or rule_id.
    rows = [
        ("1", rank, each.item, None, None, None, each.label, each.score, each.because)
        for rank, each in enumerate(recommender(items, top, exclude=excluded), 1)
    ]
    return Outcome(len(items), labels=labels, answer=Answer(RECOMMENDATIONS.name, [*RECOMMENDATIONS.columns], rows))


def _tidy(name: object) -> str:
    return unicodedata.normalize("NFC", str(name).strip())
