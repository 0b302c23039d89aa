"""Clustering itself: from points, or from given distances, to labels. It reads no source and writes no table."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from pipeline.clustering import linkage, medoids, products, scores, tree
from pipeline.clustering.kmeans import Starts, kmeans
from pipeline.clustering.medoids import Medoids
from pipeline.clustering.rows import Given, Pairs, Points
from pipeline.clustering.tree import Tree
from pipeline.errors import InputError
from pipeline.matrix import Indices, Matrix
from pipeline.options.rows import fewest
from pipeline.progress import Progress
from pipeline.text import counted


@dataclass(frozen=True)
class ClusteringPlan:
    method: str = "kmeans"
    distance: str = "euclidean"
    # The numbers of clusters to try. None may be given for a cut at a height, or with labels to start from.
    ks: range = range(0)
    height: float | None = None
    seed: int = 0
    starts: Starts = field(default_factory=Starts)
    # The fewest rows that a cluster may have, as a number or a percentage.
    min_size: int | str | None = None


@dataclass(frozen=True)
class Fitted:
    # For each number of clusters, each row's cluster from 0, and the mean silhouette.
    labelings: Sequence[Indices]
    silhouettes: Sequence[float | None]
    tree: Tree | None = None
    # The numbers of clusters at which k-means ran out of passes.
    unfinished: Sequence[int] = ()
    # After k-medoids, for each number of clusters.
    medoids: Sequence[Medoids] = ()
    is_from_samples: bool = False
    min_size: int | str | None = None
    # The place of the labeling to keep, where the caller has chosen it.
    given: int | None = None

    @cached_property
    def chosen(self) -> int:
        """The place of the labeling with the best silhouette, of those whose clusters are all large enough."""
        if self.given is not None:
            return self.given
        least, smallest = (
            fewest(self.min_size, len(self.labelings[0])),
            [np.bincount(each).min() for each in self.labelings],
        )
        if not (allowed := [at for at, rows in enumerate(smallest) if rows >= least]):
            raise InputError(
                f"Every k that was tried gives a cluster of under {counted(least, 'row')}; at best, the smallest has "
                f"{max(smallest):,}. Lower --min-size or --k, or leave out the outliers with --where."
            )
        return max(allowed, key=lambda at: -np.inf if (score := self.silhouettes[at]) is None else score)


@products.single_threaded()
def fit(
    pairs: Pairs,
    plan: ClusteringPlan,
    *,
    labels: Indices | None = None,
    memory: int = 2**62,
    progress: Progress | None = None,
) -> Fitted:
    """`labels` are for k-means to start from."""
    progress = progress or Progress(quiet=True)
    if isinstance(pairs, Points) and plan.method == "kmeans":
        labelings, unfinished = _kmeans(pairs.points, plan, labels, progress)
        return replace(_scored(pairs, labelings, plan, progress), unfinished=unfinished)
    _check_k(plan.ks, pairs.count)
    if plan.method == "kmedoids":
        with progress.step("medoids"):
            found = medoids.medoids(pairs, plan.ks, plan.starts.restarts, plan.seed, most := medoids.room(memory))
        scored = _scored(pairs, [each.labels for each in found], plan, progress)
        return replace(scored, medoids=found, is_from_samples=pairs.count > most)
    with progress.step("tree") as step:
        if isinstance(pairs, Given):
            built = linkage.from_distances(pairs, plan.method, memory)
        else:
            points = pairs.points[:, :]
            built = linkage.build(points, plan.method, pairs.distance, memory - 4 * points.nbytes)
        step.detail = f"{counted(len(built.heights), 'merge')}, {plan.method} linkage"
    return cut(built, pairs, plan, progress)


@products.single_threaded()
def cut(built: Tree, pairs: Pairs, plan: ClusteringPlan, progress: Progress) -> Fitted:
    _check_k(plan.ks, built.leaves)
    labelings = [
        tree.cut(built, k) for k in (plan.ks if plan.height is None else [tree.clusters_at(built, plan.height)])
    ]
    return replace(_scored(pairs, labelings, plan, progress), tree=built)


def _kmeans(
    points: Matrix, plan: ClusteringPlan, given: Indices | None, progress: Progress
) -> tuple[list[Indices], list[int]]:
    wanted = plan.ks
    if given is not None:
        if list(wanted) not in ([], [k := int(given.max()) + 1]):
            asked = "..".join(map(str, dict.fromkeys([wanted[0], wanted[-1]])))
            raise InputError(f"--init-labels has {counted(k, 'label')}, but --k is {asked}. Leave out --k.")
        wanted = range(k, k + 1)
    # The largest k goes first, so that one that is too large is refused before any work.
    labelings, unfinished = list[Indices](), list[int]()
    for k in reversed(wanted):
        found = kmeans(points, k, plan.starts, plan.seed, given, progress)
        # A range keeps labels for every k, so they take as few bytes as they can.
        labelings.insert(0, found.labels.astype(np.min_scalar_type(k)))
        unfinished[:0] = [] if found.has_converged else [k]
    return labelings, unfinished


def _scored(pairs: Pairs, labelings: Sequence[Indices], plan: ClusteringPlan, progress: Progress) -> Fitted:
    with progress.step("scores"):
        return Fitted(labelings, scores.silhouettes(pairs, labelings, plan.seed), min_size=plan.min_size)


def _check_k(wanted: range, rows: int) -> None:
    if wanted and wanted[-1] > rows:
        raise InputError(
            f"--k {wanted[-1]} is too many: "
            f"there {'is' if rows == 1 else 'are'} only {counted(rows, 'row')}. Lower --k."
        )
