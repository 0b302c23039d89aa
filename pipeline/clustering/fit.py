"""Runs the chosen method for each k, scores the labels, and chooses a k. It reads no source and writes no table."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from pipeline.clustering import scores
from pipeline.clustering.errors import k_too_large
from pipeline.clustering.kernels import products
from pipeline.clustering.kernels.pairwise import Pairwise, Points
from pipeline.clustering.linkage import build_tree
from pipeline.clustering.partitioning.kmeans import MIN_GAIN, KMeansSettings, kmeans
from pipeline.clustering.partitioning.medoids import Medoids, kmedoids
from pipeline.clustering.tree import Tree
from pipeline.errors import InputError
from pipeline.matrix import Indices, Matrix
from pipeline.options.rows import min_rows
from pipeline.progress import Progress
from pipeline.text import counted, listed


@dataclass(frozen=True)
class ClusteringPlan:
    method: str = "kmeans"
    distance: str = "euclidean"
    scale: str = "zscore"
    # The numbers of clusters to try. It may be empty for a cut at a height, or with labels to start from.
    ks: range = range(0)
    height: float | None = None
    # The fewest rows that a cluster may have, as a number or a percentage.
    min_size: int | str | None = None
    seed: int = 0
    # k-medoids takes its `restarts` too.
    kmeans: KMeansSettings = field(default_factory=KMeansSettings)
    # All pairs of more rows than this would take too long, so k-medoids then works on samples.
    max_pam_rows: int = 20_000


@dataclass(frozen=True)
class ClusteringResult:
    """The labels for every k that was tried, with their scores. Each sequence is in ascending order of k."""

    # Each row's cluster, from 0.
    labelings: Sequence[Indices]
    silhouettes: Sequence[float | None]
    # The index of the labeling to keep.
    chosen: int
    tree: Tree | None = None
    # After k-medoids.
    medoids: Sequence[Medoids] = ()
    is_from_samples: bool = False
    # After `segment`.
    stabilities: Sequence[float] = ()

    @property
    def labels(self) -> Indices:
        return self.labelings[self.chosen]


@products.single_threaded()
def fit(
    pairwise: Pairwise, plan: ClusteringPlan, memory: int, progress: Progress, init_labels: Indices | None = None
) -> ClusteringResult:
    """Clusters the rows, with `memory` bytes to spare for their distances."""
    if isinstance(pairwise, Points) and plan.method == "kmeans":
        return _choose_k(pairwise, _kmeans_labelings(pairwise.points, plan, init_labels, progress), plan, progress)
    _check_k(plan.ks, pairwise.count)
    if plan.method == "kmedoids":
        # PAM holds all pairs, at 4 bytes each and a little to spare.
        max_rows = min(plan.max_pam_rows, math.isqrt(max(memory, 10**7) // 5))
        with progress.step("medoids"):
            medoids = kmedoids(pairwise, plan.ks, plan.kmeans.restarts, plan.seed, max_rows)
        result = _choose_k(pairwise, [each.labels for each in medoids], plan, progress)
        return replace(result, medoids=medoids, is_from_samples=pairwise.count > max_rows)
    with progress.step("tree") as step:
        tree = build_tree(pairwise, plan.method, memory)
        step.detail = f"{counted(len(tree.heights), 'merge')}, {plan.method} linkage"
    return cut_tree(tree, pairwise, plan, progress)


@products.single_threaded()
def cut_tree(tree: Tree, pairwise: Pairwise, plan: ClusteringPlan, progress: Progress) -> ClusteringResult:
    _check_k(plan.ks, tree.leaves)
    ks = plan.ks if plan.height is None else [tree.clusters_at(plan.height)]
    return replace(_choose_k(pairwise, [tree.cut(k) for k in ks], plan, progress), tree=tree)


def _kmeans_labelings(
    points: Matrix, plan: ClusteringPlan, init_labels: Indices | None, progress: Progress
) -> list[Indices]:
    ks = plan.ks
    if init_labels is not None:
        k = int(init_labels.max()) + 1
        if ks and list(ks) != [k]:
            asked = f"{ks[0]}..{ks[-1]}" if len(ks) > 1 else ks[0]
            raise InputError(f"--init-labels has {counted(k, 'label')}, but --k is {asked}. Leave out --k.")
        ks = range(k, k + 1)
    labelings, unconverged, stalled = list[Indices](), list[str](), list[str]()
    # The largest k goes first, so that one that is too large is refused before any work.
    for k in reversed(ks):
        solution = kmeans(points, k, plan.kmeans, plan.seed, init_labels, progress)
        # A range keeps labels for every k, so they take as few bytes as they can.
        labelings.insert(0, solution.labels.astype(np.min_scalar_type(k)))
        if not solution.has_converged:
            unconverged.insert(0, str(k))
        if solution.has_stalled:
            stalled.insert(0, str(k))
    if stalled:
        progress.notice(
            f"k-means stopped for k = {listed(stalled)} once moving the centroids gained under {MIN_GAIN:.3%} of WSS. "
            "Some rows on the borders of clusters were still moving, and `assign` may put those on the other side."
        )
    if unconverged:
        progress.notice(
            f"k-means did not converge for k = {listed(unconverged)}: rows were still moving at "
            f"--max-iterations {plan.kmeans.max_iterations}. Raise it to let them settle."
        )
    return labelings


def _choose_k(
    pairwise: Pairwise, labelings: Sequence[Indices], plan: ClusteringPlan, progress: Progress
) -> ClusteringResult:
    """Chooses the labeling with the best silhouette, of those whose clusters are all large enough."""
    with progress.step("scores"):
        silhouettes = scores.silhouettes(pairwise, labelings, plan.seed)
    min_size, smallest = min_rows(plan.min_size, pairwise.count), [np.bincount(each).min() for each in labelings]
    allowed = [at for at, size in enumerate(smallest) if size >= min_size]
    if not allowed:
        raise InputError(
            f"Every k that was tried gives a cluster of under {counted(min_size, 'row')}; at best, the smallest has "
            f"{max(smallest):,}. Lower --min-size or --k, or leave out the outliers with --where."
        )
    chosen = max(allowed, key=lambda at: -np.inf if (score := silhouettes[at]) is None else score)
    return ClusteringResult(labelings, silhouettes, chosen)


def _check_k(ks: range, rows: int) -> None:
    if ks and ks[-1] > rows:
        raise k_too_large(ks[-1], rows, "row")
