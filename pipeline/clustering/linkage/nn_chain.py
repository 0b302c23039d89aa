"""Single, complete and average linkage by the nearest-neighbour chain, on a condensed matrix of all the distances."""

import numpy as np

from pipeline.clustering.kernels.blocks import parallel_for, triangle_blocks
from pipeline.clustering.kernels.pairwise import Pairwise
from pipeline.clustering.tree import Merges
from pipeline.errors import InputError
from pipeline.matrix import Floats
from pipeline.text import size

# So many of the rows that were last read are kept, since the chain soon comes back to them.
_CACHED_ROWS = 10
# The matrix is compacted once this share of its clusters have merged away.
_COMPACTION_SHARE = 1 / 32


def nn_chain(pairwise: Pairwise, sizes: Floats, method: str, memory: int) -> Merges:
    """Merges reciprocal nearest neighbours until one cluster is left. `sizes` says how many rows each point is."""
    count = pairwise.count
    if (needed := 4 * count * (count - 1)) > memory:
        raise InputError(
            f"--method {method} needs the distances of all pairs of {count:,} distinct rows, which take "
            f"{size(needed)}; there is room for {size(max(memory, 0))}. Use --method ward, single, centroid or kmeans, "
            "whose memory grows only with the rows; with gower, use kmedoids. Or raise --memory-limit."
        )
    matrix, sizes, heights = _CondensedMatrix(pairwise), sizes.copy(), np.zeros(count)
    merges, chain = list[tuple[int, int, float]](), list[int]()
    while len(merges) < count - 1:
        last, previous = _pop_reciprocal_neighbours(matrix, chain)
        a, b, from_a, from_b = matrix.member[last], matrix.member[previous], matrix.row(last), matrix.row(previous)
        # Rounding must not put a merge below one that it is built on.
        heights[a] = max(from_a[previous], heights[a], heights[b])
        merges.append((a, b, heights[a]))
        matrix.merge(last, previous, _lance_williams(method, from_a, from_b, sizes[a], sizes[b]))
        sizes[a] += sizes[b]
        chain = matrix.compact(chain)
    return Merges(*map(np.array, zip(*merges, strict=True)))


def _lance_williams(method: str, from_a: Floats, from_b: Floats, size_a: float, size_b: float) -> Floats:
    """Returns a merged cluster's distances to all the others, given those of its two parts."""
    if method == "complete":
        return np.maximum(from_a, from_b)
    if method == "single":
        return np.where(np.isinf(from_a + from_b), np.inf, np.minimum(from_a, from_b))
    return (size_a * from_a + size_b * from_b) / (size_a + size_b)


class _CondensedMatrix:
    """The distances between clusters, each stored once. A cluster is known by its place in `member`."""

    def __init__(self, pairwise: Pairwise) -> None:
        count = pairwise.count
        # One point of each cluster. Row after row, the distance of place i to a later j is at starts[i] + member[j].
        self.member = np.arange(count)
        self._starts = self.member * (2 * count - self.member - 3) // 2
        self._cells = np.empty(count * (count - 1) // 2 + 1)
        # The mask is infinite at the places of the clusters that have merged away, and 0 at the others.
        self.mask, self._masked = np.zeros(count), 0
        self._cache: dict[int, Floats] = {}

        def fill(part: slice) -> None:
            for at, row in enumerate(pairwise.upper_block(part), part.start):
                self._cells[self._starts[at] + at + 1 : self._starts[at] + count] = row[at - part.start :]

        parallel_for(fill, triangle_blocks(count))

    def row(self, at: int) -> Floats:
        """Returns a cluster's distance to every cluster. It is infinite to itself, and to any that has merged away."""
        if at not in self._cache:
            row = np.empty(len(self.member))
            # "clip" only spares NumPy a buffer: every index is in range.
            self._cells[self.member[at] :].take(self._starts[:at], out=row[:at], mode="clip")
            self._cells[self._starts[at] :].take(self.member[at:], out=row[at:], mode="clip")
            row += self.mask
            row[at] = np.inf
            self._cache_row(at, row)
        return self._cache[at]

    def merge(self, at: int, absorbed: int, distances: Floats) -> None:
        """Gives one cluster the distances of the merged pair, and masks the other."""
        self._cells[self.member[at] :][self._starts[:at]] = distances[:at]
        self._cells[self._starts[at] :][self.member[at + 1 :]] = distances[at + 1 :]
        self.mask[absorbed], self._masked = np.inf, self._masked + 1
        self._cache.pop(absorbed, None)
        for other, row in self._cache.items():
            row[at], row[absorbed] = distances[other], np.inf
        self._cache_row(at, distances)

    def compact(self, places: list[int]) -> list[int]:
        """Drops the masked clusters, if there are enough of them, and returns these places as they then are."""
        if self._masked <= _COMPACTION_SHARE * len(self.member):
            return places
        kept = np.flatnonzero(self.mask == 0)
        self.member, self._starts, self.mask = self.member[kept], self._starts[kept], self.mask[kept]
        self._masked, self._cache = 0, {}
        return list(kept.searchsorted(places))

    def _cache_row(self, at: int, row: Floats) -> None:
        self._cache[at] = row
        if len(self._cache) > _CACHED_ROWS:
            del self._cache[next(iter(self._cache))]


def _pop_reciprocal_neighbours(matrix: _CondensedMatrix, chain: list[int]) -> tuple[int, int]:
    """Lengthens the chain until its last two clusters are each other's nearest, and takes those off it."""
    if not chain:
        chain.append(int(matrix.mask.argmin()))
    while True:
        row = matrix.row(chain[-1])
        nearest = int(row.argmin())
        # Preferring the way back ends the chain when distances tie.
        if len(chain) > 1 and row[chain[-2]] <= row[nearest]:
            return chain.pop(), chain.pop()
        chain.append(nearest)
