"""Complete and average linkage, and single from given distances, by following a chain of nearest neighbours."""

import numpy as np

from pipeline.clustering import space
from pipeline.clustering.rows import Pairs
from pipeline.clustering.tree import Merges
from pipeline.errors import InputError
from pipeline.matrix import Floats
from pipeline.text import size

# So many of the rows that were last read are kept, since the chain soon comes back to them.
_KEPT_ROWS = 10


def all_pairs(pairs: Pairs, sizes: Floats, method: str, memory: int) -> Merges:
    count = pairs.count
    if (needed := 4 * count * (count - 1)) > memory:
        raise InputError(
            f"--method {method} needs the distances of all pairs of {count:,} distinct rows, which take "
            f"{size(needed)}; there is room for {size(max(memory, 0))}. Use --method ward, single, centroid or kmeans, "
            "whose memory grows only with the rows; with gower, use kmedoids. Or raise --memory-limit."
        )
    matrix, formed = _Triangle(pairs), np.zeros(count)
    merges, chain = list[tuple[int, int, float]](), list[int]()
    while len(merges) < count - 1:
        top, below = _mutual_neighbours(matrix, chain)
        a, b, row, other = matrix.member[top], matrix.member[below], matrix.row(top), matrix.row(below)
        # Rounding must not put a merge below one that it is built on.
        formed[a] = max(row[below], formed[a], formed[b])
        merges.append((a, b, formed[a]))
        if method == "complete":
            matrix.merge(top, below, np.maximum(row, other))
        elif method == "single":
            matrix.merge(top, below, np.where(np.isinf(row + other), np.inf, np.minimum(row, other)))
        else:
            matrix.merge(top, below, (sizes[a] * row + sizes[b] * other) / (sizes[a] + sizes[b]))
        sizes[a] += sizes[b]
        chain = matrix.swept(chain)
    return Merges(*map(np.array, zip(*merges, strict=True)))


class _Triangle:
    """The distances between clusters, each stored once. A cluster goes by its place in `member`."""

    def __init__(self, pairs: Pairs) -> None:
        count = pairs.count
        # One point of each cluster. Row after row, the distance of place i to a later j is at starts[i] + member[j].
        self.member = np.arange(count)
        self._starts = self.member * (2 * count - self.member - 3) // 2
        self._cells = np.empty(count * (count - 1) // 2 + 1)
        # Infinite at the places of the clusters that have merged away, and 0 at the others.
        self.absence, self._absent = np.zeros(count), 0
        self._rows: dict[int, Floats] = {}

        def fill(band: slice) -> None:
            for at, row in enumerate(pairs.after(band), band.start):
                self._cells[self._starts[at] + at + 1 : self._starts[at] + count] = row[at - band.start :]

        space.for_each(fill, space.bands(count))

    def row(self, at: int) -> Floats:
        """A cluster's distance to each, which is infinite to itself and to any that is gone."""
        if at not in self._rows:
            row = np.empty(len(self.member))
            # "clip" only spares NumPy a buffer: every index is in range.
            self._cells[self.member[at] :].take(self._starts[:at], out=row[:at], mode="clip")
            self._cells[self._starts[at] :].take(self.member[at:], out=row[at:], mode="clip")
            row += self.absence
            row[at] = np.inf
            self._keep(at, row)
        return self._rows[at]

    def merge(self, at: int, gone: int, merged: Floats) -> None:
        self._cells[self.member[at] :][self._starts[:at]] = merged[:at]
        self._cells[self._starts[at] :][self.member[at + 1 :]] = merged[at + 1 :]
        self.absence[gone], self._absent = np.inf, self._absent + 1
        self._rows.pop(gone, None)
        for other, row in self._rows.items():
            row[at], row[gone] = merged[other], np.inf
        self._keep(at, merged)

    def swept(self, places: list[int]) -> list[int]:
        """Close the gaps that merges have left, if there are enough, and give the places as they then are."""
        if self._absent * 32 <= len(self.member):
            return places
        kept = np.flatnonzero(self.absence == 0)
        self.member, self._starts, self.absence = self.member[kept], self._starts[kept], self.absence[kept]
        self._absent, self._rows = 0, {}
        return list(kept.searchsorted(places))

    def _keep(self, at: int, row: Floats) -> None:
        self._rows[at] = row
        if len(self._rows) > _KEPT_ROWS:
            del self._rows[next(iter(self._rows))]


def _mutual_neighbours(matrix: _Triangle, chain: list[int]) -> tuple[int, int]:
    """Lengthen the chain until its last two clusters are each other's nearest, and take those off it."""
    if not chain:
        chain.append(int(matrix.absence.argmin()))
    while True:
        row = matrix.row(chain[-1])
        nearest = int(row.argmin())
        # Preferring the way back ends the chain when distances tie.
        if len(chain) > 1 and row[chain[-2]] <= row[nearest]:
            return chain.pop(), chain.pop()
        chain.append(nearest)
