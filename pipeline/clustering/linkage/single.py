"""Single linkage in linear memory. Its merges are the edges of the minimum spanning tree, found by Borůvka's rounds:
each component takes its shortest edge to another."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from pipeline.clustering import space
from pipeline.clustering.distances import Distance
from pipeline.clustering.neighbours import Indexer, indexer
from pipeline.clustering.tree import Merges
from pipeline.matrix import Floats, Indices

_NEIGHBOURS = 12
_PROBES = 8


def single(points: Floats, distance: Distance) -> Merges:
    count = points.shape[1]
    index = (indexed := indexer(points, distance))(points)
    reach, known = np.empty((count, min(_NEIGHBOURS, count))), np.empty((count, min(_NEIGHBOURS, count)), np.int32)
    for part in space.blocks(count, _NEIGHBOURS):
        reach[part], known[part] = index(points[:, part], _NEIGHBOURS, np.inf)
    del index
    # For each point: the nearest point of another component and its gap or, when that is unknown, the point itself and
    # a lower bound. Components only grow, so a gap that goes out of date is still a lower bound.
    component: Indices = np.arange(count)
    outsider, gap = np.arange(count), np.zeros(count)
    has_more, edges = np.ones(count, bool), []
    while (components := int(component.max()) + 1) > 1:
        rows = np.flatnonzero(has_more & (component[outsider] == component))
        for part in space.blocks(len(rows), _NEIGHBOURS):
            at = rows[part]
            is_outside = component[known[at]] != component[at, None]
            has_more[at] = is_outside.any(axis=1)
            first = np.where(has_more[at], is_outside.argmax(axis=1), -1)
            outsider[at], gap[at] = known[at, first], reach[at, first]
        shortest, is_proven = _shortest(component, components, outsider, gap)
        if is_proven.sum() * 8 < components:
            _search_outside(points, indexed, component, outsider, gap, shortest)
            shortest, is_proven = _shortest(component, components, outsider, gap)
        ends = np.zeros(components, np.intp)
        rows = np.flatnonzero((gap == shortest[component]) & (component[outsider] != component))
        ends[component[rows]] = rows
        edges.append((ends[is_proven], outsider[ends[is_proven]]))
        component = _joined(np.where(is_proven, component[outsider[ends]], np.arange(components)))[component]
    left, right = map(np.concatenate, zip(*edges, strict=True))
    return Merges(left, right, space.paired(points, left, points, right, distance))


def _shortest(component: Indices, components: int, outsider: Indices, gap: Floats) -> tuple[Floats, NDArray[np.bool]]:
    """Each component's shortest known edge, and whether no unknown edge could be shorter."""
    is_known = component[outsider] != component
    shortest, bound = np.full(components, np.inf), np.full(components, np.inf)
    np.minimum.at(shortest, component[is_known], gap[is_known])
    np.minimum.at(bound, component[~is_known], gap[~is_known])
    return shortest, shortest <= bound


def _search_outside(
    points: Floats,
    indexed: Indexer,
    component: Indices,
    outsider: Indices,
    gap: Floats,
    shortest: Floats,
) -> None:
    """Settle the points that could have their component's shortest edge, though all their neighbours are inside it.

    The largest component is left out: the others come to it.
    """
    is_open = (
        (component[outsider] == component)
        & (gap < shortest[component])
        & (component != np.bincount(component).argmax())
    )
    rows = np.flatnonzero(is_open)
    best, found, limit = np.full(len(rows), np.inf), rows.copy(), shortest.copy()
    for is_asking, is_asked in _sides(int(component.max()) + 1):
        asking, others = np.flatnonzero(is_asking[component[rows]]), np.flatnonzero(is_asked[component])
        if not (len(asking) and len(others)):
            continue
        index = indexed(points.take(others, axis=1))
        # A few points of each component go first. What they find limits the search of the rest, most of which then
        # give up at once.
        for places in _probes_first(asking, component[rows[asking]]):
            for alike in _by_limit(places, limit[component[rows[places]]]):
                within = limit[component[rows[alike]]].max() * (1 + 1e-12)
                reach, nearest = index(points.take(rows[alike], axis=1), 1, within)
                ranks = reach[:, 0]
                is_better = ranks < best[alike]
                best[alike[is_better]] = ranks[is_better]
                found[alike[is_better]] = others[nearest[is_better, 0]]
                np.minimum.at(limit, component[rows[alike]], ranks)
    is_exact = best <= limit[component[rows]]
    outsider[rows[is_exact]] = found[is_exact]
    gap[rows] = limit[component[rows]]


def _sides(components: int) -> Iterator[tuple[NDArray[np.bool], NDArray[np.bool]]]:
    """Sets of components that search each other, until each has searched all the rest.

    Any two differ in some bit of their numbers, so each side of each bit searches the other. Those that one of the
    first two bits has parted need not meet again.
    """
    numbers = np.arange(components)
    for bit in range((components - 1).bit_length()):
        groups, is_high = numbers % 2 ** min(bit, 2), numbers >> bit & 1 == 1
        for is_in in (groups == group for group in np.unique(groups)):
            yield from ((is_in & is_high, is_in & ~is_high), (is_in & ~is_high, is_in & is_high))


def _probes_first(places: Indices, components: Indices) -> list[Indices]:
    """The places in stages, each with many times as many points of every component as the last."""
    order = np.lexsort((places.astype(np.uint64) * np.uint64(0x9E3779B97F4A7C15), components))
    rank = np.arange(len(order)) - components[order].searchsorted(components[order])
    stage = np.empty(len(order), np.intp)
    stage[order] = np.log(rank + 1) / np.log(_PROBES) + 0.9
    return [places[stage == each] for each in np.unique(stage)]


def _by_limit(places: Indices, limits: Floats) -> list[Indices]:
    """A search takes one limit for all its points, so those with much the same limit go together."""
    bands = np.floor(np.log(limits + 1e-300) * 8)
    return [places[bands == band] for band in np.unique(bands)]


def _joined(target: Indices) -> Indices:
    """New numbers for components that each point at another. Following the arrows always ends in a loop."""
    lowest = np.arange(len(target))
    for _ in range(len(target).bit_length()):
        lowest, target = np.minimum(lowest, lowest[target]), target[target]
    return np.unique(lowest[target], return_inverse=True)[1]
