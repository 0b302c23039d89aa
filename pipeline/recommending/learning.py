"""From the pairs that `affinities` counted to the weights that score a basket.

Among the commonest items, each is predicted from all the others at once by ridge regression, as in EASE (Steck, 2019).
So two items that say the same thing share the credit, and a substitute speaks against. Rarer items go by their pairs.
"""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.spool import to_arrow, to_numpy
from pipeline.findings.affinities import Pairs
from pipeline.mining.encoding import EncodedBaskets
from pipeline.recommending.scoring import ROOM, UNIT
from pipeline.statements import Sql, load, sql

# The items that are solved for: 64 MB of matrix, and a second or two.
_CORE = 4_000
# Each item keeps so many weights, and links to so many partners.
_WEIGHTS, _LINKS = 128, 32
# A large basket holds many pairs by chance, so its weight falls with the root of its size. As whole numbers, weights
# add up the same in any order.
_BASKET, _WEIGHT = 1024, sql("CAST(round(1024 / sqrt(size)) AS INTEGER)")
# These shrink the weights: so many baskets, and this share of an item's own. They, and the share of the intercept that
# is kept, were chosen on the months before those that docs/benchmarks.md reports.
_RIDGE, _DROPOUT, _INTERCEPT = 12, 0.1, 0.6

Floats = NDArray[np.float32]


def links(pairs: WorkingTable, items: WorkingTable, min_count: int, most: int = _LINKS) -> Sql:
    """(item_id, partner, score)"""
    return load("recommending/learning/links", pairs=pairs, items=items, min_count=min_count, most=most, room=ROOM)


def weights(engine: Engine, encoded: EncodedBaskets, paired: Pairs) -> WorkingTable:
    """(item_id, suggested, weight). The item 0 has what each gets whatever the basket."""
    local = engine.local
    (last,) = local.row(sql("SELECT coalesce(max(item_id), 0) FROM $level", level=paired.frequent))
    last = min(last, _CORE)
    solved = [np.concatenate(each) for each in zip(*_solved(engine, encoded, paired, last), strict=True)]
    table = pa.table(list(map(to_arrow, solved)), ["item_id", "suggested", "weight"])
    partners = local.create("links", links(paired.tested, encoded.items, paired.search.min_count))
    with local.borrowing(table) as rows:
        query = load("recommending/learning/weights", solved=rows, links=partners, last=last, unit=UNIT)
        return local.create("weights", query)


def _solved(engine: Engine, encoded: EncodedBaskets, paired: Pairs, last: int) -> Iterator[list[NDArray[np.int32]]]:
    """For each group, its items, the items that they speak of, and the weights."""
    yield [np.zeros(0, np.int32)] * 3
    values = {
        "baskets": encoded.baskets.table(),
        "items": encoded.items,
        "group": encoded.baskets.keys.group("basket_key"),
    }
    query = load("recommending/learning/weighted_items", weight=_WEIGHT, last=last, **values)
    totals = engine.local.arrays(engine.fetched(query))
    met = _pair_sums(engine, paired, last)
    for group in np.unique(totals["group_id"]):
        ids, own, whole = (totals[each][totals["group_id"] == group] for each in ("item_id", "total", "whole"))
        # The item 0 is in every basket.
        ids, own = np.append(0, ids).astype(np.int32), np.append(whole[0], own)
        gram = met[np.ix_(ids, ids)]
        gram[:, 0] = own
        found = _regression(gram, own)
        found[0] *= _INTERCEPT
        yield [np.zeros(len(ids) - 1, np.int32), ids[1:], np.rint(found[0, 1:] * UNIT).astype(np.int32)]
        for start in range(1, len(ids), 256):
            rows = found[start : start + 256, 1:]
            kept = np.argpartition(-np.abs(rows), most := min(_WEIGHTS, rows.shape[1]) - 1, axis=1)[:, : most + 1]
            rounded = np.rint(np.take_along_axis(rows, kept, axis=1) * UNIT).astype(np.int32)
            at, place = rounded.nonzero()
            yield [ids[start + at], ids[1 + kept[at, place]], rounded[at, place]]


def _pair_sums(engine: Engine, paired: Pairs, last: int) -> Floats:
    """The weights of the baskets that hold each pair, below the diagonal."""
    met = np.zeros((last + 1, last + 1), np.float32)
    with engine.counting_in_arrays() as bits:
        step = 2 ** (bits - (last + 3).bit_length()) - 3
        for items in (range(first, min(first + step, last + 1)) for first in range(1, last + 1, step)):
            values = {"first": items[0], "last": items[-1], "slots": len(items)}
            query = load(
                "recommending/learning/weighted_pairs", tails=paired.search.tails.of(items), weight=_WEIGHT, **values
            )
            for batch in engine.local.batches(engine.fetched(query), 1_000_000):
                a, b, total = map(to_numpy, batch.columns)
                met[a, b] = total
    return met


def _regression(gram: Floats, own: Floats) -> Floats:
    """Each item's weight, by row, for each other. `gram` has the sums below the diagonal, and is spoilt."""
    from scipy.linalg import lapack

    np.fill_diagonal(gram, own * (1 + _DROPOUT) + _RIDGE * _BASKET)
    inverse: Floats = lapack.spotri(lapack.spotrf(gram.T, overwrite_a=True)[0], overwrite_c=True)[0].T
    diagonal = inverse.diagonal().copy()
    np.fill_diagonal(inverse, 0)
    inverse += inverse.T
    inverse /= -diagonal
    return inverse
