"""Where a small graph's nodes go, in pixels, so that their boxes do not overlap. The places are the same every time."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse.csgraph import shortest_path

from pipeline.matrix import Floats

_EDGE, _GAP, _PADDING = 80, 30, 11
_PASSES = 300


def place(boxes: Floats, edges: Sequence[tuple[int, int]], width: int, *, is_upright: bool) -> tuple[Floats, float]:
    """The centres of boxes of these widths and heights, and the height that they take in all."""
    hops = _hops(len(boxes), edges)
    centres = np.zeros_like(boxes)
    shelves: list[list[tuple[Sequence[int], Floats]]] = []
    for members in dict.fromkeys(tuple(np.flatnonzero(np.isfinite(row)).tolist()) for row in hops):
        at = list(members)
        spots = _apart(_fitted(hops[np.ix_(at, at)], boxes[at], width, is_upright), boxes[at], width)
        centres[at] = spots - (spots - boxes[at] / 2).min(axis=0)
        extent = (centres[at] + boxes[at] / 2).max(axis=0)
        roomy = (shelf for shelf in shelves if sum(size[0] + _GAP for _, size in shelf) + extent[0] <= width)
        if (shelf := next(roomy, None)) is None:
            shelves.append(shelf := [])
        shelf.append((at, extent))
    top = 0.0
    for shelf in shelves:
        tallest, spare = max(size[1] for _, size in shelf), width - sum(size[0] for _, size in shelf)
        left = spare / len(shelf) / 2
        for component, size in shelf:
            centres[list(component)] += (left, top + (tallest - size[1]) / 2)
            left += size[0] + spare / len(shelf)
        top += tallest + _GAP
    return centres, max(top - _GAP, 0)


def _hops(count: int, edges: Sequence[tuple[int, int]]) -> Floats:
    """The fewest edges between each two nodes, which is infinite where there is no way."""
    linked = np.zeros((count, count))
    linked[tuple(np.array(edges, int).reshape(-1, 2).T)] = 1
    hops: Floats = shortest_path(linked, directed=False, unweighted=True)
    return hops


def _relaxed(hops: Floats) -> Floats:
    """Points whose distances follow the hops, by stress majorisation, with their longest extent first."""
    weights = np.divide(1, hops**2, out=np.zeros_like(hops), where=hops > 0)
    inverse = np.linalg.pinv(np.diag(weights.sum(axis=1)) - weights, rcond=1e-10)
    random, tries = np.random.default_rng(0), []
    for _ in range(6):
        spots = random.normal(size=(len(hops), 2))
        for _ in range(_PASSES // 2):
            gaps = np.linalg.norm(spots[:, None] - spots, axis=2)
            pulls = weights * hops / np.maximum(gaps, 1e-9)
            spots = inverse @ (np.diag(pulls.sum(axis=1)) - pulls) @ spots
        tries.append(((weights * (gaps - hops) ** 2).sum(), spots))
    best = min(tries, key=lambda each: each[0])[1]
    turned: Floats = best @ np.linalg.svd(best, full_matrices=False)[2].T
    return turned


def _fitted(hops: Floats, boxes: Floats, width: int, is_upright: bool) -> Floats:
    """In pixels. What must be squeezed to fit the width is partly given back in height."""
    spots, edges = _relaxed(hops), (hops == 1).sum() / 2
    # A dense graph is few hops across, and needs longer edges to make room for its nodes.
    crowding = max(1, (edges / len(spots)) ** 0.8)
    spots = (spots[:, ::-1] * (1.15, 0.6) if is_upright else spots * (1.15, 0.7)) * _EDGE * crowding
    squeeze = min(1, (width - boxes[:, 0].max()) / max(np.ptp(spots[:, 0]), 1))
    spots[:, 0] -= (spots[:, 0].min() + spots[:, 0].max()) / 2
    fitted: Floats = spots * (squeeze, squeeze**-0.2)
    return fitted


def _apart(spots: Floats, boxes: Floats, width: int) -> Floats:
    """Push overlapping boxes apart, each pair along the axis where they overlap least."""
    needed = (boxes[:, None] + boxes) / 2 + _PADDING
    reach = (width - boxes[:, 0]) / 2
    for turn in range(_PASSES):
        offsets = spots[:, None] - spots
        overlaps = needed - np.abs(offsets)
        is_touching = (overlaps > 0.5).all(axis=2) & ~np.eye(len(spots), dtype=bool)
        if not is_touching.any():
            break
        # The width is bounded and the height is not, so a jam is always freed downwards.
        is_sideways = (overlaps[..., 0] < overlaps[..., 1]) & (turn < _PASSES // 3)
        along = np.stack([is_sideways, ~is_sideways], axis=2) & is_touching[..., None]
        spots = spots + 0.55 * (np.sign(offsets) * overlaps * along).sum(axis=1)
        spots[:, 0] = spots[:, 0].clip(-reach, reach)
    return spots
