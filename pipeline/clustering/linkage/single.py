"""Single linkage in linear memory.

Its merges are the edges of the minimum spanning tree. Borůvka's algorithm finds those in rounds, in which each
component takes its shortest edge to another.
"""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from pipeline.clustering.distances import Distance, euclidean
from pipeline.clustering.kernels import exact
from pipeline.clustering.kernels.blocks import blocks, parallel_for, parallel_map
from pipeline.clustering.kernels.borders import borders_by_boxes, borders_by_projection
from pipeline.clustering.kernels.neighbours import KDTreeSearch, NeighbourSearch, neighbour_lists, neighbour_search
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
        is_outside: Flags = self.component.take(self.target) != self.component
        return is_outside

    def shortest_edges(self) -> tuple[Indices, Floats, Flags]:
        """Returns the point and the length of each component's shortest known edge, and whether none can be shorter."""
        rows = np.flatnonzero(self.has_edge())
        homes, lengths = self.component.take(rows), self.length.take(rows)
        shortest, bound = np.full((2, self.components), np.inf)
        np.minimum.at(shortest, homes, lengths)
        np.minimum.at(bound, self.component, self.length)
        sources, best = np.zeros(len(shortest), np.intp), np.flatnonzero(lengths == shortest.take(homes))
        sources[homes.take(best)] = rows.take(best)
        return sources, shortest, shortest <= bound


def single_linkage(points: Floats, distance: Distance, use_kd_tree: bool) -> Merges:
    """Returns the edges of the minimum spanning tree. Where lengths tie, a few more may close loops."""
    count, search = points.shape[1], neighbour_search(points, distance, use_kd_tree)
    distances, neighbours = neighbour_lists(search, points, _NEIGHBOURS)
    leaf_order = search.order if isinstance(search, KDTreeSearch) else None
    del search  # It holds a copy of the points.
    forest = _Forest(np.arange(count), np.arange(count), np.zeros(count))
    has_outside_neighbour, edges = np.ones(count, bool), []
    while (components := forest.components) > 1:
        component = forest.component
        _follow_lists(forest, distances, neighbours, has_outside_neighbour)
        sources, shortest, is_proven = forest.shortest_edges()
        if is_proven.sum() * 8 < components:  # The neighbour lists alone would make too little progress.
            _search_other_components(forest, shortest, points, distance, leaf_order)
            sources, _, is_proven = forest.shortest_edges()
        targets, numbers = forest.target.take(sources), np.arange(components)
        successor = np.where(is_proven, component.take(targets), numbers)
        # Two components often take the same edge. It is kept only from the first.
        is_repeat = (successor < numbers) & is_proven.take(successor)
        is_repeat &= (sources.take(successor) == targets) & (targets.take(successor) == sources)
        edges.append(np.compress(is_proven & ~is_repeat, [sources, targets], axis=1))
        forest.component = _contract(successor).take(component)
    left, right = np.hstack(edges)
    return Merges(left, right, exact.paired(points, left, points, right, distance))


def _follow_lists(forest: _Forest, distances: Floats, neighbours: Indices, has_outside_neighbour: Flags) -> None:
    """Gives each point whose edge has gone inside its component the first of its neighbours that is outside."""
    component, stale = forest.component, np.flatnonzero(has_outside_neighbour & ~forest.has_edge())

    def follow(part: slice) -> None:
        rows, homes = stale[part], component.take(stale[part])
        is_outside = component.take(neighbours.take(rows, axis=0)) != homes[:, None]
        is_outside[:, -1] = True  # If all are inside, the last gives a lower bound.
        first = rows * neighbours.shape[1] + is_outside.argmax(axis=1)
        targets = neighbours.take(first)
        forest.target[rows], forest.length[rows] = targets, distances.take(first)
        has_outside_neighbour[rows] = component.take(targets) != homes

    parallel_for(follow, blocks(len(stale), 8 * _NEIGHBOURS))


def _search_other_components(
    forest: _Forest, shortest: Floats, points: Floats, distance: Distance, leaf_order: Indices | None
) -> None:
    """Finds edges for the points that could have their component's shortest, though all their neighbours are inside it.

    The largest component is left out: the others come to it. `leaf_order` is None unless k-d trees suit the points.
    """
    component = forest.component
    limits = shortest.copy()
    limits[np.bincount(component).argmax()] = 0
    is_open = ~forest.has_edge() & (forest.length < limits.take(component))
    border = _border_points(points, component, limits, distance, leaf_order)
    rows, border_components = border[is_open[border]], component[border]
    homes, lengths, targets = component[rows], np.full(len(rows), np.inf), rows.copy()

    def prepare(sides: tuple[Flags, Flags]) -> tuple[Indices, Indices, NeighbourSearch | None]:
        queries, others = np.flatnonzero(sides[0][homes]), border[sides[1][border_components]]
        if not (len(queries) and len(others)):
            return queries, others, None
        return queries, others, neighbour_search(points.take(others, axis=1), distance, leaf_order is not None)

    for queries, others, search in parallel_map(prepare, _bipartitions(forest.components)):
        if not search:
            continue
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
    np.copyto(forest.length, limits.take(component), where=is_open)


def _border_points(
    points: Floats, component: Indices, limits: Floats, distance: Distance, leaf_order: Indices | None
) -> Indices:
    """Returns the points that could be at either end of a component's shortest edge, if that is within its limit."""
    if leaf_order is not None:
        return np.flatnonzero(borders_by_boxes(points, component, limits, distance, leaf_order))
    if distance == euclidean:
        return np.flatnonzero(borders_by_projection(points, component, limits))
    return np.arange(len(component))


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
        lowest, successor, before = np.minimum(lowest, lowest.take(successor)), successor.take(successor), successor
        if np.array_equal(successor, before):
            break
    roots = lowest.take(successor)
    return np.take((roots == np.arange(len(roots))).cumsum() - 1, roots)
