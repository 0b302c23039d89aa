"""The trees against SciPy and against their definitions, and k-means against the plain algorithm."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, pdist, squareform

from pipeline.clustering import scores
from pipeline.clustering.distances import DISTANCES, euclidean
from pipeline.clustering.fit import ClusteringPlan, fit
from pipeline.clustering.kernels.blocks import triangle_blocks
from pipeline.clustering.kernels.borders import borders_by_boxes, borders_by_projection
from pipeline.clustering.kernels.centroids import cluster_means
from pipeline.clustering.kernels.neighbours import KDTreeSearch
from pipeline.clustering.kernels.pairwise import Points, Precomputed
from pipeline.clustering.linkage import build_tree
from pipeline.clustering.linkage.centroid import centroid_linkage
from pipeline.clustering.partitioning.lloyd import lloyd
from pipeline.clustering.tree import Merges, from_merges
from pipeline.progress import Progress

METRICS = {"euclidean": "euclidean", "manhattan": "cityblock", "matching": "hamming", "jaccard": "jaccard"}
CASES = [(method, "euclidean") for method in ("single", "complete", "average", "centroid", "ward")]
CASES += [(method, "manhattan") for method in ("single", "complete", "average")]
SEEDS = st.integers(0, 10**6)


def cloud(seed, most, fewest=2):
    """From one loose cloud to many tight ones far apart, which nearest neighbours alone do not join."""
    rng = np.random.default_rng(seed)
    rows, features = rng.integers(fewest, most), rng.integers(1, 6)
    centres = rng.normal(size=(rng.integers(1, 30), features)) * rng.choice([1, 30, 1000])
    return centres[rng.integers(len(centres), size=rows)] + rng.normal(size=(rows, features))


def build(points, method, distance):
    return build_tree(Points(np.ascontiguousarray(points.T), DISTANCES[distance]), method, 10**9)


def matrix(built):
    return np.column_stack([built.left, built.right, built.heights, built.sizes]).astype(float)


@pytest.mark.parametrize(("method", "distance"), CASES)
@given(SEEDS)
def test_trees_are_scipy_s(method, distance, seed):
    points = cloud(seed, 1200)
    expected = hierarchy.linkage(points, method, METRICS[distance])
    np.testing.assert_allclose(matrix(build(points, method, distance)), expected, rtol=1e-6, atol=1e-9)


def height(method, gaps, points, a, b):
    if method in ("centroid", "ward"):
        gap = np.linalg.norm(points[a].mean(axis=0) - points[b].mean(axis=0))
        return gap * (np.sqrt(2 * len(a) * len(b) / (len(a) + len(b))) if method == "ward" else 1)
    return {"single": np.min, "complete": np.max, "average": np.mean}[method](gaps[np.ix_(a, b)])


@pytest.mark.parametrize(
    ("method", "distance"), [*CASES, *((m, d) for m in ("single", "average") for d in ("matching", "jaccard"))]
)
@given(SEEDS)
def test_with_ties_every_merge_is_of_a_nearest_pair(method, distance, seed):
    rng = np.random.default_rng(seed)
    shape = (2, (rng.integers(2, 22), 5)) if distance in ("matching", "jaccard") else (4, (rng.integers(2, 22), 2))
    points = rng.integers(0, *shape).astype(float)
    built, gaps = build(points, method, distance), squareform(pdist(points, METRICS[distance]))
    clusters = {at: [at] for at in range(len(points))}
    for node, (a, b, found) in enumerate(zip(built.left, built.right, built.heights, strict=True), len(points)):
        nearest = min(height(method, gaps, points, x, y) for x in clusters.values() for y in clusters.values() if x < y)
        assert found == pytest.approx(height(method, gaps, points, clusters[a], clusters[b])) == pytest.approx(nearest)
        clusters[node] = clusters.pop(a) + clusters.pop(b)
    shuffled = build(rng.permutation(points), method, distance)
    assert shuffled.heights.tolist() == built.heights.tolist()


@pytest.mark.parametrize("distance", ["euclidean", "jaccard"])
@given(SEEDS)
def test_single_linkage_with_many_ties(distance, seed):
    rng = np.random.default_rng(seed)
    points = (rng.random((400, 12)) < 0.3).astype(float) if distance == "jaccard" else np.round(cloud(seed, 1200))
    expected = hierarchy.linkage(points, "single", METRICS[distance])
    np.testing.assert_allclose(
        hierarchy.cophenet(matrix(build(points, "single", distance))), hierarchy.cophenet(expected)
    )


@pytest.mark.parametrize("way", ["euclidean", "manhattan", "projection"])
@pytest.mark.parametrize("seed", range(12))
def test_borders_keep_both_ends_of_each_shortest_edge(way, seed):
    points, metric = cloud(seed, 900, fewest=300), METRICS.get(way, "euclidean")
    points = np.round(points) if seed % 2 else points
    groups = np.unique(cdist(points, points[: 2 + seed]).argmin(axis=1), return_inverse=True)[1]
    gaps = np.where(groups[:, None] == groups, np.inf, cdist(points, points, metric))
    shortest = np.array([gaps[groups == each].min() for each in range(groups.max() + 1)])
    limits = shortest * np.random.default_rng(seed).choice([1, 2, np.inf], len(shortest))
    if way == "projection":
        found = borders_by_projection(points.T, groups, limits)
    else:
        found = borders_by_boxes(points.T, groups, limits, DISTANCES[way], KDTreeSearch(points.T, euclidean).order)
    assert found[np.argwhere(gaps == shortest[groups, None])].all()


def test_borders_leave_out_most_of_two_groups_that_lie_apart():
    groups, limits = np.arange(20_000) % 2, np.full(2, np.inf)
    narrow, wide = (np.random.default_rng(0).random((features, 20_000)) + 1.1 * groups for features in (2, 40))
    assert borders_by_boxes(narrow, groups, limits, euclidean, KDTreeSearch(narrow, euclidean).order).mean() < 0.2
    assert borders_by_projection(wide, groups, limits).mean() < 0.2


@pytest.mark.parametrize("merges_per_batch", [1, 7, 1000])
def test_merges_are_numbered_as_by_one_at_a_time(merges_per_batch):
    left, right = np.random.default_rng(0).integers(200, size=(2, 500))
    nodes, expected = np.arange(200), []
    for step, pair in enumerate(zip(left, right, strict=True)):
        if (children := sorted(nodes[list(pair)]))[0] != children[1]:
            nodes[is_member := np.isin(nodes, children)] = 200 + len(expected)
            expected.append([*children, step, is_member.sum()])
    assert matrix(from_merges(Merges(left, right, np.arange(500.0)), 200, merges_per_batch)).tolist() == expected


@given(SEEDS, st.sampled_from(["centroid", "average"]), st.floats(0, 1))
def test_cuts_by_height_are_scipy_s(seed, method, share):
    built = build(cloud(seed, 100), method, "euclidean")
    limit = np.quantile(built.heights, share)
    ours, theirs = built.cut(built.clusters_at(limit)), hierarchy.fcluster(matrix(built), limit, "distance")
    assert len(set(zip(ours, theirs, strict=True))) == len(set(ours)) == len(set(theirs))


@given(SEEDS, st.integers(2, 6), st.sampled_from([1, 3, 500]))
def test_bounds_change_nothing_in_lloyd(seed, k, most):
    points = np.random.default_rng(seed).normal(size=(800, 3))
    centroids, labels = points[:k], None
    for _ in range(most):
        labels, before = cdist(points, centroids).argmin(axis=1), labels
        centroids = np.array([points[labels == each].mean(axis=0) for each in range(k)])
        if np.array_equal(labels, before):
            break
    fit = lloyd(np.ascontiguousarray(points.T), np.ascontiguousarray(points[:k].T), most)
    assert fit.labels.tolist() == labels.tolist()
    np.testing.assert_allclose(fit.centroids.T, centroids, atol=1e-12)


@given(SEEDS, st.integers(2, 6))
def test_lloyd_settles_among_ties_and_repeats(seed, k):
    rng = np.random.default_rng(seed)
    points = np.append(np.arange(k), rng.integers(0, k + 1, 30))[None].astype(float)
    labels = rng.permutation(np.arange(points.size) % k)
    fit = lloyd(points, cluster_means(points, labels, k), 200, labels=labels)
    gaps = np.sort(np.abs(points - fit.centroids.T), axis=0)
    assert fit.has_converged and len(set(fit.labels)) == k
    assert (np.abs(points - fit.centroids[0, fit.labels]) == gaps[0]).all() and (gaps[0] < gaps[1]).all()


def silhouette(points, labels, metric):
    gaps, clusters, widths = cdist(points, points, metric), set(labels), []
    for at, own in enumerate(labels):
        within = gaps[at, labels == own].sum() / max(1, (labels == own).sum() - 1)
        beside = min(gaps[at, labels == other].mean() for other in clusters - {own})
        widths.append((beside - within) / max(beside, within) if (labels == own).sum() > 1 else 0)
    return np.mean(widths)


@given(SEEDS, st.sampled_from(["euclidean", "manhattan"]))
def test_silhouette(seed, distance):
    points = cloud(seed, 80)
    labels = build(points, "single", distance).cut(min(4, len(points)))
    found = scores.silhouettes(Points(points.T.copy(), DISTANCES[distance]), [labels], 0)
    assert found == pytest.approx([silhouette(points, labels, METRICS[distance])])


def test_a_sampled_silhouette_is_close_and_sees_a_tiny_cluster():
    points = np.random.default_rng(0).normal(size=(scores.SILHOUETTE_EXACT + 1, 2))
    points[2] = 9  # The sample of seed 0 misses this row.
    labels = (np.arange(len(points)) == 2).astype(int)
    found = scores.silhouettes(Points(points.T.copy(), euclidean), [labels], 0)
    assert found == pytest.approx([silhouette(points, labels, "euclidean")], abs=0.02)


@pytest.mark.parametrize("distance", METRICS)
def test_distances_in_blocks_are_scipy_s(distance):
    rng = np.random.default_rng(0)
    points = rng.normal(size=(40, 7)) if distance in ("euclidean", "manhattan") else (rng.random((40, 7)) < 0.3) * 1.0
    rows = Points(points.T.copy(), DISTANCES[distance])
    parts = triangle_blocks(len(points), block_size=100)
    found = np.concatenate([row[at:] for part in parts for at, row in enumerate(rows.upper_block(part))])
    np.testing.assert_allclose(found, pdist(points, METRICS[distance]))
    np.testing.assert_allclose(rows.submatrix(np.arange(40))(np.arange(40)), squareform(found), rtol=1e-12)


@given(st.integers(0, 10_000))
def test_centroid_linkage_with_a_tree_for_the_older_clusters(seed):
    points = cloud(seed, 400)
    merges = centroid_linkage(points.T.copy(), np.ones(len(points)), use_kd_tree=True, min_values_for_kd_tree=50)
    np.testing.assert_allclose(merges.heights, hierarchy.linkage(points, "centroid")[:, 2], rtol=1e-9)


def test_centroid_linkage_over_many_heaps_of_entries():
    points = np.random.default_rng(0).lognormal(size=(3_000, 3))
    merges = centroid_linkage(points.T.copy(), np.ones(3_000), use_kd_tree=True, min_values_for_kd_tree=50)
    np.testing.assert_allclose(merges.heights, hierarchy.linkage(points, "centroid")[:, 2], rtol=1e-9)


@given(st.integers(0, 10_000), st.sampled_from(["single", "complete", "average"]))
def test_given_distances_cluster_as_their_points_do(seed, method):
    points, plan = cloud(seed, 40, fewest=5), ClusteringPlan(method, "manhattan", ks=range(2, 5))
    condensed = pdist(points, "cityblock")
    given, measured = (
        fit(each, plan, 10**9, Progress(quiet=True))
        for each in (Precomputed(squareform(condensed)), Points(points.T.copy(), DISTANCES["manhattan"]))
    )
    np.testing.assert_allclose(given.tree.heights, hierarchy.linkage(condensed, method)[:, 2])
    assert given.silhouettes == pytest.approx(measured.silhouettes)
    for one, other in zip(given.labelings, measured.labelings, strict=True):
        assert (one[:, None] == one).tolist() == (other[:, None] == other).tolist()
