"""Lays out a small graph, in pixels, so that its nodes' boxes do not overlap. The layout is the same every time."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import connected_components, shortest_path

from pipeline.matrix import Floats

# In pixels: the length of an edge, the gap between components, and the least gap between boxes.
_EDGE, _GAP, _PADDING = 80, 30, 11
_PASSES, _RESTARTS = 300, 6


def place(boxes: Floats, edges: Sequence[tuple[int, int]], width: int, *, is_upright: bool) -> tuple[Floats, float]:
    """Give the centres of boxes of these widths and heights, and the height that they take in all.

    Each connected component is laid out alone. The components are then packed onto shelves, from the top down.
    """
    adjacency = np.zeros((len(boxes), len(boxes)))
    for start, end in edges:
        adjacency[start, end] = 1
    hops = shortest_path(adjacency, directed=False, unweighted=True)
    count, component_of = connected_components(adjacency, directed=False)
    centres, sizes = np.zeros_like(boxes), []
    for component in range(count):
        nodes = np.flatnonzero(component_of == component)
        points = _separate(_fit_width(hops[np.ix_(nodes, nodes)], boxes[nodes], width, is_upright), boxes[nodes], width)
        centres[nodes] = points - (points - boxes[nodes] / 2).min(axis=0)
        sizes.append((centres[nodes] + boxes[nodes] / 2).max(axis=0))
    corners, height = _pack_shelves(np.reshape(sizes, (-1, 2)), width)
    return centres + corners[component_of], height


def _pack_shelves(sizes: Floats, width: int) -> tuple[Floats, float]:
    """Put each rectangle on the first shelf that has room. Give their top left corners, and the total height."""
    widths, heights = sizes.T
    shelves: list[list[int]] = []
    for at in range(len(sizes)):
        shelf = next((each for each in shelves if sum(widths[each] + _GAP) + widths[at] <= width), None)
        if shelf is None:
            shelves.append([at])
        else:
            shelf.append(at)
    corners, top = np.zeros_like(sizes), 0.0
    for shelf in shelves:
        tallest, spacing = max(heights[shelf]), (width - sum(widths[shelf])) / len(shelf)
        left = spacing / 2
        for at in shelf:
            corners[at] = left, top + (tallest - heights[at]) / 2
            left += widths[at] + spacing
        top += tallest + _GAP
    return corners, max(top - _GAP, 0)


def _stress_layout(hops: Floats) -> Floats:
    """Find points whose distances follow the numbers of hops, by stress majorisation. Their longest extent is on x."""
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, rcond=1e-10)
    random, tries = np.random.default_rng(0), []
    for _ in range(_RESTARTS):
        points = random.normal(size=(len(hops), 2))
        for _ in range(_PASSES // 2):
            gaps = np.linalg.norm(points[:, None] - points, axis=2)
            pulls = weights * hops / np.maximum(gaps, 1e-9)
            points = inverse @ (np.diag(pulls.sum(axis=1)) - pulls) @ points
        tries.append(((weights * (gaps - hops) ** 2).sum(), points))
    best = min(tries, key=lambda each: each[0])[1]
    rotated: Floats = best @ np.linalg.svd(best, full_matrices=False)[2].T
    return rotated


def _fit_width(hops: Floats, boxes: Floats, width: int, is_upright: bool) -> Floats:
    """Lay out a component in pixels. What must be squeezed to fit the width is partly given back in height."""
    points, edges = _stress_layout(hops), (hops == 1).sum() / 2
    # A dense graph is few hops across, and needs longer edges to make room for its nodes.
    crowding = max(1, (edges / len(points)) ** 0.8)
    points = (points[:, ::-1] * (1.15, 0.6) if is_upright else points * (1.15, 0.7)) * _EDGE * crowding
    squeeze = min(1, (width - boxes[:, 0].max()) / max(np.ptp(points[:, 0]), 1))
    points[:, 0] -= (points[:, 0].min() + points[:, 0].max()) / 2
    fitted: Floats = points * (squeeze, squeeze**-0.2)
    return fitted


def _separate(points: Floats, boxes: Floats, width: int) -> Floats:
    """Push overlapping boxes apart, each pair along the axis where they overlap least."""
    needed = (boxes[:, None] + boxes) / 2 + _PADDING
    reach = (width - boxes[:, 0]) / 2
    for turn in range(_PASSES):
        offsets = points[:, None] - points
        overlaps = needed - np.abs(offsets)
        is_touching = (overlaps > 0.5).all(axis=2) & ~np.eye(len(points), dtype=bool)
        if not is_touching.any():
            break
        # The width is bounded and the height is not, so a jam is always freed downwards.
        is_sideways = (overlaps[..., 0] < overlaps[..., 1]) & (turn < _PASSES // 3)
        along = np.stack([is_sideways, ~is_sideways], axis=2) & is_touching[..., None]
        points = points + 0.55 * (np.sign(offsets) * overlaps * along).sum(axis=1)
        points[:, 0] = points[:, 0].clip(-reach, reach)
    return points
