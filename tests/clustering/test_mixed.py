"""Gower's distance, k-medoids, categories, given distances, and what a clustering says of itself."""

import itertools
from dataclasses import replace

import numpy as np
import polars as pl
import pytest
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal
from scipy.cluster import hierarchy
from scipy.spatial.distance import cdist, squareform

import pipeline
from pipeline import InputError
from pipeline.clustering.distances import euclidean, manhattan
from pipeline.clustering.fit import ClusteringPlan, fit
from pipeline.clustering.kernels.pairwise import Points
from pipeline.clustering.partitioning.medoids import kmedoids
from pipeline.progress import Progress
from tests.clustering.test_clustering import blobs, frame
from tests.helpers import write

GOWER = {"distance": "gower"}


def people(seed, rows=40):
    random = np.random.default_rng(seed)
    columns = {
        "age": random.integers(18, 90, rows).tolist(),
        "town": random.choice(["Ayr", "Bath", "Cork"], rows).tolist(),
        "owns": random.choice(["yes", "no"], rows).tolist(),
        "smokes": (random.random(rows) < 0.3).tolist(),
    }
    gaps = {name: [None if random.random() < 0.15 else each for each in cells] for name, cells in columns.items()}
    return pl.DataFrame(gaps | {"height": random.normal(170, 9, rows)})


def by_definition(table):
    def gap(a, b):
        terms = []
        for name, x, y in zip(table.columns, a, b, strict=True):
            if x is not None and y is not None and not (name == "smokes" and not x and not y):
                terms.append(
                    abs(x - y) / (table[name].max() - table[name].min()) if name in ("age", "height") else x != y
                )
        return np.mean(terms)

    return np.array([gap(a, b) for a, b in itertools.combinations(table.rows(), 2)])


@pytest.mark.parametrize("method", ["single", "complete", "average", "kmedoids"])
@pytest.mark.parametrize("seed", [0, 1])
def test_gower_s_contract(method, seed):
    table, options = people(seed), {"asymmetric": "smokes", **GOWER}
    expected, result = by_definition(table), pipeline.cluster(table, k=3, method=method, **options)
    assert pipeline.distances(table, **options).distances["distance"].to_numpy() == pytest.approx(expected)
    if method == "kmedoids":
        rows = result.clusters["medoid"].cast(int).to_numpy() - 1
        assert (squareform(expected)[rows].argmin(axis=0) + 1 == result.labels["cluster"].to_numpy()).all()
        assert result.scores["loss"].item() == pytest.approx(squareform(expected)[rows].min(axis=0).sum())
    else:
        assert result.merges["height"].to_numpy() == pytest.approx(hierarchy.linkage(expected, method)[:, 2])
        assert_frame_equal(result.cut(k=4).labels, pipeline.cluster(table, k=4, method=method, **options).labels)
    assert_frame_equal((again := result.assign(table)).assignments, result.labels)
    assert again.notices == [] and "gower distance" in result.report().read_text()
    members = table.filter(result.labels["cluster"] == 1)
    means = dict(result.centroids.filter(cluster=1).select("feature", "value").rows())
    assert (means["age"], means["town=Ayr"]) == pytest.approx(
        (members["age"].mean(), (members["town"] == "Ayr").mean())
    )


@pytest.mark.parametrize(
    ("file", "is_asymmetric", "k", "first", "mean", "loss", "silhouette"),
    [
        ("iris", False, 3, 0.05277778, 0.36676130, 10.146092, 0.759295),
        ("zoo", False, 7, 0.125, 0.37821782, 7.46875, 0.485584),
        ("zoo", True, 7, 0.22222222, 0.56607674, 15.045112, 0.452004),
    ],
)
def test_r_s_daisy_and_pam(public, file, is_asymmetric, k, first, mean, loss, silhouette):
    table = pl.read_csv(public / f"points/{file}.csv")
    table = table[:, 1:-1] if file == "zoo" else table
    options = {"asymmetric": [each for each in table.columns if each != "legs"] if is_asymmetric else None, **GOWER}
    distances = pipeline.distances(table, **options).distances["distance"]
    assert (distances[0], distances.mean()) == pytest.approx((first, mean))
    result = pipeline.cluster(table, k=k, method="kmedoids", **options)
    assert result.scores.select("loss", "silhouette").row(0) == pytest.approx((loss, silhouette), abs=1e-6)
    if file == "iris":
        assert sorted(result.clusters["medoid"].cast(int)) == [8, 56, 148]
        table[0, 0] = None
        assert pipeline.distances(table, **options).distances["distance"][0] == pytest.approx(0.05208333)


@given(st.integers(0, 10**6), st.integers(1, 6), st.sampled_from([(euclidean, "euclidean"), (manhattan, "cityblock")]))
def test_no_swap_improves_the_medoids(seed, k, distance):
    random = np.random.default_rng(seed)
    points = random.integers(0, 9, (random.choice([30, 1100]), 3)).astype(float)
    (found,) = kmedoids(Points(points.T.copy(), distance[0]), range(k, k + 1), 2, seed, 10**4)
    square = cdist(points, points, distance[1])
    assert found.loss == pytest.approx(square[found.rows].min(axis=0).sum()) and len(set(found.labels)) == k
    for leaving in range(k):
        others = square[np.delete(found.rows, leaving)].min(axis=0, initial=np.inf)
        assert np.minimum(square, others).sum(axis=1).min() >= found.loss * (1 - 1e-6)


def test_medoids_of_small_samples_are_nearly_as_good():
    points, plan = Points(blobs(3000).T.copy(), euclidean), ClusteringPlan("kmedoids", ks=range(3, 4))
    whole, sampled = (
        fit(points, each, 10**9, Progress(quiet=True)) for each in (plan, replace(plan, max_pam_rows=300))
    )
    assert sampled.is_from_samples and not whole.is_from_samples and len(sampled.labels) == 3000
    assert 1 <= sampled.medoids[0].loss / whole.medoids[0].loss < 1.01


def test_too_many_rows_for_all_pairs_are_sampled_and_it_says_so():
    options = {"k": 3, "method": "kmedoids", "restarts": 1, "memory_limit": "200MB"}
    whole, sampled = (pipeline.cluster(frame(blobs(rows)), **options) for rows in (300, 3500))
    assert "samples" in repr(sampled) and "samples" not in repr(whole) and len(sampled.labels) == 3500


@pytest.mark.parametrize("method", ["kmeans", "ward"])
def test_categories_are_one_hot_columns(method):
    table = people(0).drop_nulls().select("height", "town")
    result = pipeline.cluster(table, k=3, method=method, categorical="town")
    heights = table.select((pl.col("height") - pl.col("height").mean()) / pl.col("height").std())
    by_hand = pipeline.cluster(heights.hstack(table["town"].to_dummies()), k=3, method=method, scale="none")
    assert_frame_equal(result.labels, by_hand.labels)
    shares = (
        result.centroids.filter(pl.col("feature").str.starts_with("town=")).group_by("cluster").agg(pl.sum("value"))
    )
    assert shares["value"].to_list() == pytest.approx([1, 1, 1]) and "% town=" in repr(result)
    assert "never saw, and that match none: Deal" in result.assign(table.with_columns(town=pl.lit("Deal"))).notices[0]
    with pytest.raises(InputError, match=r"is text, not a number.*--categorical.*--distance gower"):
        pipeline.cluster(table, k=3, method=method)


# Johnson and Wichern's five objects.
TABLES = {
    "square": ",a,b,c,d,e\na,0,9,3,6,11\nb,9,0,7,5,10\nc,3,7,0,9,2\nd,6,5,9,0,8\ne,11,10,2,8,0\n",
    "lower": "x,a,b,c,d,e\na,0\nb,9,0\nc,3,7,0\nd,6,5,9,0\ne,11,10,2,8,0\n",
    "upper": "x;a;b;c;d;e\na;-;9;3;6;11\nb;;-;7;5;10\nc;;;-;9;2,0\nd;;;;-;8\ne;;;;;-\n",
    "as R prints it": ",a,b,c,d\nb,9,,,\nc,3,7,,\nd,6,5,9,\ne,11,10,2,8\n",
    "zeros above": "x,V1,V2,V3,V4,V5\na,0,0,0,0,0\nb,9,0,0,0,0\nc,3,7,0,0,0\nd,6,5,9,0,0\ne,11,10,2,8,0\n",
    "pairs": "id_a,id_b,distance\na,b,9\na,c,3\na,d,6\na,e,11\nb,c,7\nb,d,5\nb,e,10\nc,d,9\nc,e,2\ne,d,8\nb,a,9\n",
    "numbered": ",1,2,3,4,5\n1,0,,,,\n2,9,0,,,\n3,3,7,0,,\n4,6,5,9,0,\n5,11,10,2,8,0\n",
}


@pytest.mark.parametrize("text", TABLES.values(), ids=TABLES)
def test_distances_as_textbooks_print_them(text):
    result = pipeline.cluster(write("d.csv", text), precomputed=True, method="complete", k=2)
    assert result.merges["height"].to_list() == [2, 5, 9, 11] and result.labels["cluster"].to_list() == [1, 1, 2, 1, 2]
    assert "need coordinates" in repr(result) and result.labels["distance"].null_count() == 5


def test_what_follows_given_distances():
    points = frame(blobs(30))
    pairs = pipeline.distances(points).distances
    for method in ("average", "kmedoids"):
        ours, theirs = (
            pipeline.cluster(rows, method=method, k="2..4", precomputed=rows is pairs) for rows in (pairs, points)
        )
        assert_frame_equal(ours.labels.drop("distance"), theirs.labels.drop("distance"))
        assert ours.scores["silhouette"].to_list() == pytest.approx(theirs.scores["silhouette"].to_list())
        assert "from a table of their distances" in ours.report().read_text()
    tree = pipeline.cluster(pairs, method="single", k=1, precomputed=True)
    assert len(tree.cut(k="2..5").clusters) == 3
    with pytest.raises(InputError, match="needs coordinates"):
        tree.assign(points)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("x,a,b\na,0,1\nb,2,0\n", {}, "not symmetric: a is 1 from b, but b is 2 from a"),
        ("x,a,b\na,1,.5\nb,.5,1\n", {}, "a is 1 from itself.*similarities"),
        ("x,a,b,c\na,0,,\nb,1,0,\nc,,2,0\n", {}, "no distance between a and c"),
        ("x,a,b\na,0,-1\nb,-1,0\n", {}, "a number from 0 up"),
        ("p,q,d\na,b,1\na,b,2\n", {}, "two different distances"),
        ("id,w,x,y,z\na,1,2,3,4\nb,1,2,3,4\n", {}, "name the same rows"),
        (TABLES["square"], {"method": "ward"}, "needs coordinates"),
        (TABLES["square"], {"scale": "log"}, "--scale has no use"),
    ],
)
def test_tables_that_are_no_distances(text, options, message):
    with pytest.raises(InputError, match=message):
        pipeline.cluster(write("d.csv", text), **{"precomputed": True, "method": "single", "k": 1, **options})


def test_min_size_and_what_the_summary_points_out():
    source = frame([*blobs(90, centres=((0, 0), (0, 60))), (40, 30)])
    options = {"method": "average", "scale": "none"}
    assert "1 cluster of just one row" in repr(pipeline.cluster(source, k=3, **options))
    assert len(pipeline.cluster(source, k="2..4", min_size="5%", **options).clusters) == 2
    with pytest.raises(InputError, match="under 2 rows; at best, the smallest has 1"):
        pipeline.cluster(source, k="3..4", min_size=2, **options)
    assert "silhouette is near 0" in repr(pipeline.cluster(frame(np.random.default_rng(0).normal(size=(200, 20))), k=3))


def test_assign_warns_of_rows_that_are_unlike_and_only_of_those():
    result = pipeline.cluster(frame(blobs(500)), k=3)
    for seed, rows in itertools.product(range(1, 4), (1, 8, 300)):
        assert result.assign(frame(blobs(rows, seed))).notices == []
    assert "column_1 is higher" in result.assign(frame(blobs(300, 1) * [1, 100])).notices[0]
    assert "unlike" in result.assign(frame([(70, 70)])).notices[0]
