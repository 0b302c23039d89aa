"""Clustering, from a Parquet file to stored labels, beside scikit-learn and fastcluster."""

from functools import partial

import duckdb
import numpy as np

from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, BUILD, REPEATS, clear, peer, race, ratios

HEADER = ("Workload", "basketry", "Peer", "Time", "Memory", "Check")
DB, THEIRS = BUILD / "clusters.duckdb", BUILD / "labels.parquet"
K = 10
BY_NAME_ONLY = ("kmeans-50m",)


def cluster_command(source, method, *more):
    return [*BASKETRY, "cluster", source, "--k", K, "--scale", "none", "--method", method, "--db", DB, *more]


def run(commands, repeats=REPEATS):
    costs = race(commands, before=clear(DB), repeats=repeats)
    assert not any(cost.failure for cost in costs.values()), costs
    return costs


def kmeans(rows, features, centres, restarts):
    source = datasets.blobs(rows, features, centres)
    costs = run({"basketry": cluster_command(source, "kmeans"), "peer": peer("kmeans", source, THEIRS, K, restarts)})
    ours, theirs = _wss(source, "SELECT cluster FROM labels"), _wss(source, f"FROM '{THEIRS}'")
    assert ours <= theirs * (1 + 1e-9) or not centres, (ours, theirs)
    named = f"{costs['peer']} (scikit-learn, n_init={restarts})"
    return costs["basketry"], named, *ratios(*costs.values()), f"WSS {ours / theirs:.5f} x the peer's"


def spooled_kmeans():
    source = datasets.blobs(50_000_000, 10)
    cost = run({"basketry": cluster_command(source, "kmeans", "--memory-limit", "4GB")}, repeats=1)["basketry"]
    np.testing.assert_allclose(_column("SELECT wss FROM scores"), 50_000_000 * 10, rtol=1e-3)
    return cost, "", "", "", f"WSS is that of the true blobs; {cost.scratch / 1e9:.1f} GB of scratch"


def tree(rows, features, method):
    source = datasets.blobs(rows, features)
    costs = run({"basketry": cluster_command(source, method), "peer": peer("fastcluster", source, THEIRS, K, method)})
    theirs = _column(f"SELECT height FROM '{THEIRS}' ORDER BY height OFFSET 1")
    np.testing.assert_allclose(_column("SELECT height FROM merges ORDER BY height"), theirs, rtol=1e-9)
    return costs["basketry"], f"{costs['peer']} (fastcluster)", *ratios(*costs.values()), "equal heights"


def large_tree(method):
    """No peer finishes at this size, so the heights are checked against what they must add up to."""
    source = datasets.blobs(1_000_000, 3)
    cost = run({"basketry": cluster_command(source, method, "--memory-limit", "2GB")}, repeats=1)["basketry"]
    heights = _column("SELECT height FROM merges ORDER BY height")
    if method == "ward":
        np.testing.assert_allclose((heights**2).sum() / 2, _wss(source, "SELECT 1 AS cluster FROM labels"), rtol=1e-9)
        return cost, "", "", "", "squared heights sum to 2 x TSS"
    np.testing.assert_allclose(heights, _delaunay_tree(source), rtol=1e-9)
    return cost, "", "", "", "heights equal the Delaunay graph's spanning tree"


def _delaunay_tree(source):
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import minimum_spanning_tree
    from scipy.spatial import Delaunay

    points = np.column_stack(list(duckdb.sql(f"FROM '{source}'").fetchnumpy().values()))
    starts, ends = Delaunay(points).vertex_neighbor_vertices
    lengths = np.linalg.norm(points.repeat(np.diff(starts), axis=0) - points[ends], axis=1)
    return np.sort(minimum_spanning_tree(csr_matrix((lengths, ends, starts))).data)


def _wss(source, labels):
    spreads = f"SELECT var_pop(COLUMNS('^x')) * count(*) FROM '{source}' POSITIONAL JOIN ({labels}) GROUP BY cluster"
    return _column(f"SELECT sum(list_sum([*COLUMNS(*)])) FROM ({spreads})")[0]


def _column(query):
    with duckdb.connect(DB, read_only=True) as connection:
        return next(iter(connection.sql(query).fetchnumpy().values()))


WORKLOADS = {
    "kmeans": partial(kmeans, 1_000_000, 10, 10, 10),
    "kmeans-one-start": partial(kmeans, 1_000_000, 10, 10, 1),
    "kmeans-noise": partial(kmeans, 1_000_000, 10, 0, 10),
    "ward": partial(tree, 50_000, 4, "ward"),
    "ward-wide": partial(tree, 20_000, 10, "ward"),
    "single": partial(tree, 50_000, 4, "single"),
    "single-wide": partial(tree, 20_000, 10, "single"),
    "centroid": partial(tree, 50_000, 4, "centroid"),
    "centroid-wide": partial(tree, 20_000, 10, "centroid"),
    "average": partial(tree, 15_000, 8, "average"),
    "complete": partial(tree, 15_000, 8, "complete"),
    "kmeans-50m": spooled_kmeans,
    "ward-1m": partial(large_tree, "ward"),
    "single-1m": partial(large_tree, "single"),
}
