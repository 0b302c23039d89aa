"""Matrix products only estimate. On points that defeat their arithmetic, the results must still be the true ones."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist
from threadpoolctl import threadpool_info

from pipeline.clustering.distances import DISTANCES, euclidean
from pipeline.clustering.kernels import exact, products
from pipeline.clustering.kernels.ball_search import BallIndex
from pipeline.clustering.kernels.centroids import two_nearest
from pipeline.clustering.kernels.neighbours import ball_search, suits_kd_tree
from pipeline.clustering.kernels.pairwise import Points
from pipeline.clustering.linkage import build_tree
from tests.clustering.test_clustering_properties import METRICS, SEEDS, build, matrix

KINDS = ["blobs", "noise", "large and close", "tight and far apart", "an outlier", "huge", "tiny", "mixed scales"]
TIED = ["whole numbers", "tenths", "repeats"]


def awkward(kind, seed, count, features=24):
    """With a row for each point."""
    rng = np.random.default_rng(seed)
    noise, centres = rng.normal(size=(count, features)), rng.normal(size=(6, features))[rng.integers(6, size=count)]
    return {
        "blobs": noise + 6 * centres,
        "noise": noise,
        "large and close": noise + 1.7e9,
        "tight and far apart": noise * 1e-3 + centres * 1e6,
        "an outlier": np.vstack([noise[1:], np.full(features, 1e15)]),
        "huge": noise * 1e149,
        "tiny": noise * 1e-140,
        "mixed scales": noise * np.logspace(-8, 8, features),
        "whole numbers": np.round(noise / 2),
        "tenths": np.round(noise / 2) / 10 + 1000.1,
        "repeats": centres,
    }[kind]


@pytest.mark.parametrize("kind", KINDS + TIED)
@given(SEEDS, st.sampled_from([1, 2, 7, 40]))
def test_nearest_centroids_are_the_expression_s(kind, seed, k):
    points = awkward(kind, seed, 300).T.copy()
    truth = exact.cdist(points[:, -k:], points)
    labels, best, second = two_nearest(points, points[:, -k:])
    assert labels.tolist() == truth.argmin(axis=0).tolist()
    np.testing.assert_allclose([best, second], np.sort(np.vstack([truth, truth[0] + np.inf]), axis=0)[:2], rtol=1e-7)
    np.testing.assert_allclose(products.accurate_squares(points[:, -k:], products.augment(points)), truth, rtol=1e-10)


@pytest.mark.parametrize("kind", KINDS + TIED)
@pytest.mark.parametrize(("k", "has_divisors", "share"), [(1, False, 0.3), (2, True, None), (12, False, None)])
def test_a_ball_index_finds_what_measuring_every_pair_does(kind, k, has_divisors, share):
    points = awkward(kind, k, 1800).T.copy()
    divisors = 0.5 / np.random.default_rng(0).choice([1, 2, 500] if has_divisors else [1], 1800)
    truth = exact.cdist(points[:, -600:], points[:, :1500]) / (divisors[-600:, None] + divisors[:1500])
    expected = truth.argsort(axis=1, stable=True)[:, :k]
    least = np.take_along_axis(truth, expected, 1)
    within = np.quantile(least[300:], share, method="lower") if share else np.inf
    ranks, found = BallIndex(points[:, :1500], divisors[:1500]).nearest(points[:, -600:], k, within, divisors[-600:])
    is_within = least <= within
    assert found[is_within].tolist() == expected[is_within].tolist()
    assert ranks[is_within].tolist() == least[is_within].tolist()
    assert (ranks[~is_within] > within).all()


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("method", ["single", "complete", "average", "centroid", "ward"])
def test_wide_trees_are_scipy_s(kind, method):
    points = awkward(kind, 0, 700)
    pairwise = Points(points.T.copy(), euclidean, min_values_for_products=0)
    expected, found = hierarchy.linkage(points, method), matrix(build_tree(pairwise, method, 10**9, use_kd_tree=False))
    # Centroids of values near a million keep fewer digits of a gap near a thousandth.
    is_rounded = kind == "tight and far apart" and method in ("centroid", "ward")
    np.testing.assert_allclose(found, expected, rtol=1e-5 if is_rounded else 1e-9)


@pytest.mark.parametrize("distance", ["matching", "jaccard"])
def test_binary_neighbours_and_trees(distance):
    points = (np.random.default_rng(0).random((1500, 30)) < 0.12).astype(float)
    assert not points.any(axis=1).all()
    index = ball_search(points[:1000].T, DISTANCES[distance])
    gaps = cdist(points[1000:], points[:1000], METRICS[distance])
    assert index(points[1000:].T, 1, np.inf)[1][:, 0].tolist() == gaps.argmin(axis=1).tolist()
    expected = hierarchy.linkage(points, "single", METRICS[distance])
    np.testing.assert_allclose(
        hierarchy.cophenet(matrix(build(points, "single", distance))), hierarchy.cophenet(expected)
    )


def test_many_features_that_are_related_still_get_a_k_d_tree():
    rng = np.random.default_rng(0)
    assert suits_kd_tree(rng.normal(size=(30, 2)) @ rng.normal(size=(2, 5000)), euclidean)
    assert not suits_kd_tree(wide := rng.normal(size=(30, 5000)), euclidean)
    assert ball_search(wide, euclidean)(wide[:, :3], 1, np.inf)[1].tolist() == [[0], [1], [2]]


def test_a_program_gets_its_blas_threads_back():
    before, (one, other) = threadpool_info(), (products.single_threaded() for _ in range(2))
    one.__enter__(), other.__enter__(), one.__exit__(None, None, None)
    assert {each["num_threads"] for each in threadpool_info() if each["user_api"] == "blas"} <= {1}
    other.__exit__(None, None, None)
    assert threadpool_info() == before
