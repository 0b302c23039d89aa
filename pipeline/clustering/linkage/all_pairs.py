"""Complete and average linkage, by following a chain of nearest neighbours through the matrix of all distances."""

import numpy as np

from pipeline.clustering import space
from pipeline.clustering.distances import Distance
from pipeline.clustering.tree import Merges
from pipeline.errors import InputError
from pipeline.sources.matrix import Floats, Indices
from pipeline.text import size


def all_pairs(points: Floats, sizes: Floats, method: str, distance: Distance, memory: int) -> Merges:
    count = points.shape[1]
    if (needed := 4 * count * (count - 1)) > memory:
        raise InputError(
            f"--method {method} needs the distances of all pairs of {count:,} distinct rows, "
            f"which take {size(needed)}; "
            f"there is room for {size(max(memory, 0))}. Use --method ward, single, centroid or kmeans, whose memory "
            "grows only with the rows, or raise --memory-limit."
        )
    # The upper triangle, row after row: the distance of i to a later j is at starts[i] + j.
    alive = np.arange(count)
    starts = alive * (2 * count - alive - 3) // 2 - 1
    matrix = np.empty(count * (count - 1) // 2)
    for at, row in space.upper_triangle(points, distance):
        matrix[starts[at] + at + 1 : starts[at] + count] = row

    def distances(place: int) -> tuple[Indices, Floats]:
        cells = np.concatenate([starts[:place] + alive[place], starts[place] + alive[place:]])
        row = matrix.take(cells)
        row[place] = np.inf
        return cells, row

    merges = []
    chain, formed = list[int](), np.zeros(count)
    while len(alive) > 1:
        chain, below = chain or [int(alive[0])], None
        while True:
            top = int(alive.searchsorted(chain[-1]))
            cells, row = distances(top)
            nearest, last = int(row.argmin()), int(alive.searchsorted(chain[-2])) if len(chain) > 1 else top
            if row[last] <= row[nearest]:  # Preferring the way back ends the chain when distances tie.
                break
            chain.append(int(alive[nearest]))
            below = row
        a, b = chain.pop(), chain.pop()
        other = distances(last)[1] if below is None else below
        # Rounding must not put a merge below one that it is built on.
        formed[a] = max(row[last], formed[a], formed[b])
        merges.append((a, b, formed[a]))
        merged = (
            np.maximum(row, other)
            if method == "complete"
            else (sizes[a] * row + sizes[b] * other) / (sizes[a] + sizes[b])
        )
        matrix[cells[:top]], matrix[cells[top + 1 :]] = merged[:top], merged[top + 1 :]
        sizes[a] += sizes[b]
        alive, starts = np.delete(alive, last), np.delete(starts, last)
    return Merges(*map(np.array, zip(*merges, strict=True)))
