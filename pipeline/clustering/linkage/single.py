"""Single linkage in linear memory.

Its merges are the edges of the minimum spanning tree. Borůvka's algorithm finds those in rounds, in which each
component takes its shortest edge to another.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.clustering.distances import Distance
from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.blocks import blocks
from pipeline.clustering.kernels.neighbours import neighbour_search
from pipeline.clustering.tree import Merges, scramble
from pipeline.matrix import Flags, Floats, Indices

# So many neighbours of each point are found at the start. Most edges are among them.
_NEIGHBOURS = 12
# Each stage of a further search takes so many times as many points as the last.
_STAGE_GROWTH = 8


@dataclass
class _Forest:
    """The components so far, and what is known of each point's shortest edge out of its own."""

    component: Indices
    # The nearest point of another component, and its distance. If that is unknown, they are a point of the same
    # component and a lower bound. Components only grow, so a distance that goes out of date is still a lower bound.
    target: Indices
    length: Floats

    @property
    def components(self) -> int:
        return int(self.component.max()) + 1

    def has_edge(self) -> Flags:
        is_outside: Flags = self.component[self.target] != self.component
        return is_outside

    def shortest_edges(self) -> tuple[Floats, Flags]:
        """Returns the length of each component's shortest known edge, and whether no unknown edge can be shorter."""
        is_known, (shortest, bound) = self.has_edge(), np.full((2, self.components), np.inf)
        np.minimum.at(shortest, self.component[is_known], self.length[is_known])
        np.minimum.at(bound, self.component[~is_known], self.length[~is_known])
        return shortest, shortest <= bound


def single_linkage(points: Floats, distance: Distance, use_kd_tree: bool) -> Merges:
    """Returns the edges of the minimum spanning tree. Where lengths tie, a few more may close loops."""
    count = points.shape[1]
    distances, neighbours = _neighbour_lists(points, distance, use_kd_tree)
    forest = _Forest(np.arange(count), np.arange(count), np.zeros(count))
    has_outside_neighbour, edges = np.ones(count, bool), []
    while (components := forest.components) > 1:
        component, stale = forest.component, np.flatnonzero(has_outside_neighbour & ~forest.has_edge())
        for part in blocks(len(stale), _NEIGHBOURS):
            rows = stale[part]
            is_outside = component[neighbours[rows]] != component[rows, None]
            has_outside_neighbour[rows] = is_outside.any(axis=1)
            first = np.where(has_outside_neighbour[rows], is_outside.argmax(axis=1), -1)
            forest.target[rows], forest.length[rows] = neighbours[rows, first], distances[rows, first]
        shortest, is_proven = forest.shortest_edges()
        if is_proven.sum() * 8 < components:  # The neighbour lists alone would make too little progress.
            _search_other_components(forest, shortest, points, distance, use_kd_tree)
            shortest, is_proven = forest.shortest_edges()
        sources = np.zeros(components, np.intp)
        rows = np.flatnonzero((forest.length == shortest[component]) & forest.has_edge())
        sources[component[rows]] = rows
        targets = forest.target[sources]
        edges.append((sources[is_proven], targets[is_proven]))
        forest.component = _contract(np.where(is_proven, component[targets], np.arange(components)))[component]
    left, right = map(np.concatenate, zip(*edges, strict=True))
    return Merges(left, right, exact.paired(points, left, points, right, distance))


def _neighbour_lists(points: Floats, distance: Distance, use_kd_tree: bool) -> tuple[Floats, Indices]:
    """Returns the distances and indices of each point's first few neighbours."""
    search, count = neighbour_search(points, distance, use_kd_tree), points.shape[1]
    shape = count, min(_NEIGHBOURS, count)
    distances, neighbours = np.empty(shape), np.empty(shape, np.int32)
    for part in blocks(count, _NEIGHBOURS):
        distances[part], neighbours[part] = search(points[:, part], _NEIGHBOURS, np.inf)
    return distances, neighbours


def _search_other_components(
    forest: _Forest, shortest: Floats, points: Floats, distance: Distance, use_kd_tree: bool
) -> None:
    """Finds edges for the points that could have their component's shortest, though all their neighbours are inside it.

    The largest component is left out: the others come to it.
    """
    component = forest.component
    is_open = ~forest.has_edge() & (forest.length < shortest[component])
    rows = np.flatnonzero(is_open & (component != np.bincount(component).argmax()))
    homes, lengths, targets, limits = component[rows], np.full(len(rows), np.inf), rows.copy(), shortest.copy()
    for is_searching, is_searched in _bipartitions(forest.components):
        queries, others = np.flatnonzero(is_searching[homes]), np.flatnonzero(is_searched[component])
        if not (len(queries) and len(others)):
            continue
        search = neighbour_search(points.take(others, axis=1), distance, use_kd_tree)
        # A few points of each component go first. What they find limits the search of the rest, most of which then
        # give up at once.
        for stage in _growing_stages(queries, homes[queries]):
            for batch in _group_by_limit(stage, limits[homes[stage]]):
                limit = limits[homes[batch]].max() * (1 + 1e-12)
                distances, nearest = search(points.take(rows[batch], axis=1), 1, limit)
                is_better = distances[:, 0] < lengths[batch]
                lengths[batch[is_better]] = distances[is_better, 0]
                targets[batch[is_better]] = others[nearest[is_better, 0]]
                np.minimum.at(limits, homes[batch], distances[:, 0])
    is_exact = lengths <= limits[homes]
    forest.target[rows[is_exact]] = targets[is_exact]
    forest.length[rows] = limits[homes]


def _bipartitions(components: int) -> Iterator[tuple[Flags, Flags]]:
    """Yields pairs of sets of components, of which one is to search the other, until each has searched all the rest.

    Any two differ in some bit of their numbers, so each side of each bit searches the other. Those that one of the
    first two bits has parted need not meet again.
    """
    numbers = np.arange(components)
    for bit in range((components - 1).bit_length()):
        groups, is_high = numbers % 2 ** min(bit, 2), numbers >> bit & 1 == 1
        for group in np.unique(groups):
            high, low = (groups == group) & is_high, (groups == group) & ~is_high
            yield from ((high, low), (low, high))


def _growing_stages(queries: Indices, components: Indices) -> list[Indices]:
    """Splits the queries into stages, each with many times as many points of every component as the last."""
    order = np.lexsort((scramble(queries), components))
    rank = np.arange(len(order)) - components[order].searchsorted(components[order])
    stage = np.empty(len(order), np.intp)
    stage[order] = np.log(rank + 1) / np.log(_STAGE_GROWTH) + 0.9
    return [queries[stage == each] for each in np.unique(stage)]


def _group_by_limit(queries: Indices, limits: Floats) -> list[Indices]:
    """Groups the queries that have much the same limit, since a search takes one limit for all its points."""
    groups = np.floor(np.log(limits + 1e-300) * 8)
    return [queries[groups == each] for each in np.unique(groups)]


def _contract(successor: Indices) -> Indices:
    """Renumbers the components once each is joined to its successor, by pointer jumping. Every path ends in a loop."""
    lowest = np.arange(len(successor))
    for _ in range(len(successor).bit_length()):
        lowest, successor = np.minimum(lowest, lowest[successor]), successor[successor]
    return np.unique(lowest[successor], return_inverse=True)[1]
