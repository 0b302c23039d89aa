"""Clustering, from a Parquet file to stored labels, beside the fastest of several peers."""

from functools import partial

import duckdb
import numpy as np
import polars as pl
from scipy.spatial.distance import cdist

from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, BUILD, REPEATS, beside_the_fastest, clear, peer, race, ratios

HEADER = ("Workload", "basketry", "Fastest peer", "Time", "Memory", "Result")
DB, THEIRS = BUILD / "clusters.duckdb", BUILD / "labels.parquet"
K = 10
BY_NAME_ONLY = ("kmeans-50m", "segment-1m")


def cluster_command(source, method, *more, k=K):
    return [*BASKETRY, "cluster", source, "--k", k, "--scale", "none", "--method", method, "--db", DB, *more]


def run(commands, repeats=REPEATS):
    costs = race(commands, before=clear(DB), repeats=repeats)
    assert not any(cost.failure for cost in costs.values()), costs
    return costs


def kmeans(rows, features, centres, restarts=10, noise="uniform"):
    source, k = datasets.blobs(rows, features, centres, noise), centres or K
    tools = {"oneDAL": "onedal", "scikit-learn": "kmeans"}
    peers = {name: peer(tool, source, THEIRS, k, restarts) for name, tool in tools.items()}
    cost, name, other = beside_the_fastest(cluster_command(source, "kmeans", k=k), peers, before=clear(DB))
    ours, theirs = _wss(source, "SELECT cluster FROM labels"), _wss(source, f"FROM '{THEIRS}'")
    assert ours <= theirs * (1 + 1e-9), (ours, theirs)
    return cost, f"{other} ({name})", *ratios(cost, other), f"WSS {ours / theirs:.5f} x the peer's"


def medoids(rows, features, k):
    source = datasets.blobs(rows, features)
    peers = {"FasterPAM": peer("fasterpam", source, THEIRS, k)}
    cost, name, other = beside_the_fastest(cluster_command(source, "kmedoids", k=k), peers, before=clear(DB))
    points = pl.read_parquet(source).to_numpy()
    theirs = cdist(points[pl.read_parquet(THEIRS)["medoid"].cast(int).to_numpy()], points).min(axis=0).sum()
    return (
        cost,
        f"{other} ({name})",
        *ratios(cost, other),
        f"loss {_column('SELECT loss FROM scores')[0] / theirs:.5f} x the peer's",
    )


def segments():
    """A million customers with 12 baskets of two lines, half of them from their segment's 20 of the 300 categories."""
    category = "if(hash(line) % 2 = 0, customer % 5 * 20 + hash(-line) % 20, hash(-line) % 300)"
    lines = (
        f"SELECT line // 24 AS customer, line // 2 AS basket, {category} AS category, 1 + hash(line, 1) % 9 AS amount"
    )
    query = f"{lines}, DATE '2024-01-01' + (hash(basket) % 365)::INT AS day FROM range(24000000) AS t(line)"
    options = [word for each in ("customer", "basket", "amount") for word in (f"--{each}", each)]
    command = [*BASKETRY, "segment", datasets.built("segments.parquet", lambda: query), *options, "--date", "day"]
    cost = run({"basketry": [*command, "--mix", "category", "--memory-limit", "4GB", "--db", DB]}, repeats=1)[
        "basketry"
    ]
    met = "SELECT cluster, customer::INT % 5, count(*) AS n FROM members GROUP BY ALL"
    right = _column(f"SELECT max(n) FROM ({met}) GROUP BY cluster")
    return (
        cost,
        "",
        "",
        "",
        f"{len(right)} segments, {right.sum() / 1e6:.1%} right; {cost.scratch / 1e9:.1f} GB of scratch",
    )


def spooled_kmeans():
    source = datasets.blobs(50_000_000, 10)
    cost = run({"basketry": cluster_command(source, "kmeans", "--memory-limit", "4GB")}, repeats=1)["basketry"]
    np.testing.assert_allclose(_column("SELECT wss FROM scores"), 50_000_000 * 10, rtol=1e-3)
    return cost, "", "", "", f"WSS is that of the true blobs; {cost.scratch / 1e9:.1f} GB of scratch"


def tree(rows, features, method, repeats=REPEATS):
    source = datasets.blobs(rows, features)
    routines = ["linkage"] * (rows <= 20_000) + ["linkage_vector"] * (method not in ("average", "complete"))
    peers = {"quitefastmst": peer("quitefastmst", source, THEIRS)} if method == "single" else {}
    peers |= {f"fastcluster {each}": peer("fastcluster", source, THEIRS, K, method, each) for each in routines}
    cost, name, other = beside_the_fastest(cluster_command(source, method), peers, before=clear(DB), repeats=repeats)
    theirs = _column(f"SELECT height FROM '{THEIRS}' WHERE height IS NOT NULL ORDER BY height")
    np.testing.assert_allclose(_column("SELECT height FROM merges ORDER BY height"), theirs, rtol=1e-9)
    return cost, f"{other} ({name})", *ratios(cost, other), "equal heights"


def large_ward():
    """No peer finishes at this size, so the heights are checked against what they must add up to."""
    source = datasets.blobs(1_000_000, 3)
    cost = run({"basketry": cluster_command(source, "ward", "--memory-limit", "2GB")}, repeats=1)["basketry"]
    squares = _column("SELECT sum(height * height) FROM merges")[0]
    np.testing.assert_allclose(squares / 2, _wss(source, "SELECT 1 AS cluster FROM labels"), rtol=1e-9)
    return cost, "", "", "", "squared heights sum to 2 x TSS"


def _wss(source, labels):
    spreads = f"SELECT var_pop(COLUMNS('^x')) * count(*) FROM '{source}' POSITIONAL JOIN ({labels}) GROUP BY cluster"
    return _column(f"SELECT sum(list_sum([*COLUMNS(*)])) FROM ({spreads})")[0]


def _column(query):
    with duckdb.connect(DB, read_only=True) as connection:
        return next(iter(connection.sql(query).fetchnumpy().values()))


WORKLOADS = {
    "kmeans": partial(kmeans, 1_000_000, 10, 10),
    "kmeans-one-start": partial(kmeans, 1_000_000, 10, 10, restarts=1),
    "kmeans-120": partial(kmeans, 200_000, 120, 20),
    "kmeans-300": partial(kmeans, 50_000, 300, 10),
    "kmeans-k150": partial(kmeans, 150_000, 20, 150),
    "kmeans-many": partial(kmeans, 300_000, 8, 200),
    "kmeans-noise": partial(kmeans, 1_000_000, 10, 0),
    "kmeans-skewed": partial(kmeans, 1_000_000, 10, 0, noise="lognormal"),
    "kmedoids": partial(medoids, 10_000, 8, 10),
    "kmedoids-20000": partial(medoids, 20_000, 8, 10),
    "kmedoids-many": partial(medoids, 10_000, 30, 50),
    "segment-1m": segments,
    "ward": partial(tree, 50_000, 4, "ward"),
    "ward-10": partial(tree, 20_000, 10, "ward"),
    "ward-40": partial(tree, 10_000, 40, "ward"),
    "ward-100": partial(tree, 10_000, 100, "ward"),
    "single": partial(tree, 50_000, 4, "single"),
    "single-30": partial(tree, 20_000, 30, "single"),
    "single-60": partial(tree, 20_000, 60, "single"),
    "single-1m": partial(tree, 1_000_000, 3, "single", repeats=1),
    "centroid": partial(tree, 50_000, 4, "centroid"),
    "centroid-10": partial(tree, 20_000, 10, "centroid"),
    "average": partial(tree, 15_000, 8, "average"),
    "average-80": partial(tree, 8_000, 80, "average"),
    "complete": partial(tree, 15_000, 8, "complete"),
    "ward-1m": large_ward,
    "kmeans-50m": spooled_kmeans,
}
