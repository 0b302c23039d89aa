"""Known answers, and what every method promises."""

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from pipeline.clustering import distances, scaling
from pipeline.clustering.scores import sums_of_squares
from tests.helpers import write

METHODS = ["kmeans", "kmedoids", "single", "complete", "average", "centroid", "ward"]


def frame(points):
    return pl.DataFrame(np.array(points, float).reshape(len(points), -1))


def cluster(points, **options):
    return pipeline.cluster(frame(points), **{"scale": "none", **options})


def labels(result):
    return result.labels["cluster"].to_list()


def blobs(rows, seed=0, centres=((0, 0), (9, 0), (0, 9))):
    rng = np.random.default_rng(seed)
    return np.array(centres)[rng.integers(len(centres), size=rows)] + rng.normal(size=(rows, 2))


@pytest.mark.parametrize(
    ("options", "height", "sizes"),
    [
        ({"method": "single"}, 2.058089, [46, 2, 1, 1]),
        ({"method": "complete"}, 6.076642, [21, 11, 10, 8]),
        ({"method": "average"}, 3.322362, [30, 12, 7, 1]),
        ({"method": "centroid"}, 2.785941, [30, 12, 7, 1]),
        ({"method": "ward"}, 13.51624, [19, 12, 12, 7]),
        ({"method": "average", "scale": "minmax", "distance": "manhattan"}, 1.572257, [31, 11, 7, 1]),
    ],
)
def test_usarrests_trees(public, options, height, sizes):
    result = pipeline.cluster(public / "points/USArrests.csv", k=4, **options)
    assert result.merges["height"][-1] == pytest.approx(height, rel=1e-6)
    assert result.clusters["size"].to_list() == sizes
    assert result.labels["id"][0] == "Alabama"


@pytest.mark.parametrize(
    ("file", "options", "wss", "bss", "sizes"),
    [
        ("USArrests", {"k": 4}, 56.40317, 139.5968, [16, 13, 13, 8]),
        (
            "iris",
            {"k": 3, "scale": "none", "features": "sepal_length,sepal_width,petal_length,petal_width"},
            78.85144,
            602.5192,
            [62, 50, 38],
        ),
    ],
)
def test_textbook_kmeans(public, file, options, wss, bss, sizes):
    for seed in range(3):
        result = pipeline.cluster(public / f"points/{file}.csv", seed=seed, **options)
        assert result.scores.select("wss", "bss").row(0) == pytest.approx((wss, bss), rel=1e-6)
        assert result.clusters["size"].to_list() == sizes


@pytest.mark.parametrize(
    ("file", "k", "best"), [("s1", 15, 8.91765e12), ("a3", 50, 2.893742e10), ("unbalance", 8, 2.144921e11)]
)
def test_the_defaults_find_the_optimum(public, file, k, best):
    found = [
        pipeline.cluster(public / f"points/{file}.csv", k=k, scale="none", seed=seed).scores["wss"][0]
        for seed in range(10)
    ]
    assert max(found) <= best * 1.001


def test_one_textbook_step():
    points = [(2, -1), (-1, 2), (-2, 1), (1, 2), (4, 0), (4, -1), (0, -2), (0, -5), (-1, 0), (3, 8), (-2, 0), (0, 0)]
    result = pipeline.cluster(
        frame(points).with_columns(start=pl.Series(list("AAAABBBBCCCC"))),
        init_labels="start",
        scale="none",
        max_iterations=1,
    )
    assert labels(result) == [{"B": 1, "A": 2, "C": 3}[each] for each in "BCACBBBBACAA"]
    assert "--max-iterations 1" in result.notices[0]


def variation(points, labels):
    """As the textbook defines it: each cluster's squared distances over all ordered pairs, over its size."""
    clusters = (points[labels == each] for each in np.unique(labels))
    return sum(((rows[:, None] - rows) ** 2).sum() / len(rows) for rows in clusters)


def test_within_cluster_variation():
    points = pl.DataFrame({"x": [1, 0, 6, 5, 1], "y": [3, 4, 2, 2, 6], "g": [0, 0, 0, 1, 1]})
    found = sums_of_squares(points.drop("g").to_numpy().astype(float).T, points["g"].to_numpy())
    assert found.wss.sum() == pytest.approx(38.667, abs=1e-3)
    assert variation(points.drop("g").to_numpy(), points["g"].to_numpy()) == pytest.approx(77.333, abs=1e-3)


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("scale", ["zscore", "log"])
def test_contract(method, scale):
    source = frame(blobs(150) * [1, 100]).with_columns(key=pl.format("r{}", pl.int_range(pl.len())))
    result = pipeline.cluster(source, id="key", k=4, method=method, scale=scale)
    scaled = source.select(getattr(scaling, scale)(each) for each in source.columns[:2]).to_numpy()
    found = result.labels["cluster"].to_numpy() - 1
    means = np.array([scaled[found == each].mean(axis=0) for each in range(4)])
    score = result.scores.row(0, named=True)
    assert result.labels["id"].to_list() == source["key"].to_list()
    assert result.clusters["size"].to_list() == np.bincount(found).tolist() == sorted(np.bincount(found), reverse=True)
    assert result.centroids["scaled_value"].to_numpy() == pytest.approx(means.ravel())
    assert result.centroids["value"][0] == pytest.approx(source["column_0"].filter(found == 0).mean())
    assert result.labels["distance"].to_numpy() == pytest.approx(np.linalg.norm(scaled - means[found], axis=1))
    assert score["wss"] == pytest.approx(((scaled - means[found]) ** 2).sum()) == result.clusters["wss"].sum()
    assert score["wss"] + score["bss"] == pytest.approx(score["tss"]) == 149 * 2
    assert score["within_variation"] == pytest.approx(variation(scaled, found))
    assert_frame_equal(result.assign(source, id="key").assignments, result.labels)
    assert_frame_equal(
        pipeline.cluster(source, id="key", k=4, method=method, scale=scale).labels, result.labels, check_exact=True
    )


@pytest.mark.parametrize("method", METHODS)
def test_a_range_of_k_is_chosen_by_silhouette(method):
    result = cluster(blobs(120), k="1..5", method=method)
    assert result.scores.filter("is_chosen")["k"].to_list() == [3] == [len(result.clusters)]
    assert result.scores["silhouette"][0] is None
    assert "█" in repr(result)


@pytest.mark.parametrize("method", METHODS)
def test_large_values_that_lie_close_keep_their_digits(method):
    points = np.round(blobs(60) * 64) / 64
    near, far = (cluster(points + offset, k=3, method=method) for offset in (0, 2.0**40))
    assert labels(near) == labels(far)
    assert far.scores["wss"][0] == pytest.approx(near.scores["wss"][0], rel=1e-6)


@pytest.mark.parametrize("method", METHODS)
def test_one_row(method):
    assert labels(pipeline.cluster(frame([[1, 2]]), k=1, method=method)) == [1]


def test_centroid_inversion():
    result = cluster([(0, 0), (10, 0), (5, 9)], method="centroid", k=2)
    assert result.merges["height"].to_list() == [10, 9]
    assert labels(result) == [1, 1, 2]
    assert [len(result.cut(height=height).clusters) for height in (9.5, 10)] == [3, 1]


def test_heights_are_inclusive():
    assert labels(cluster([0, 2, 7], method="single", height=2)) == [1, 1, 2]


@pytest.mark.parametrize("method", [each for each in METHODS if not each.startswith("k")])
def test_ties_and_repeats_give_exactly_k(method):
    result = cluster([0, 1, 2, 3, 3, 3], method=method, k=2)
    assert [len(result.cut(k=k).clusters) for k in range(1, 7)] == [1, 2, 3, 4, 5, 6]
    assert len(result.clusters) == 2


@pytest.mark.parametrize("method", ["single", "ward", "average"])
def test_a_chain_needs_no_recursion(method):
    result = cluster([i * i for i in range(3000)], method=method, k=3)
    assert len(result.clusters) == 3
    assert method != "single" or result.clusters["size"].to_list() == [2998, 1, 1]


def test_kmeans_needs_k_distinct_points():
    with pytest.raises(InputError, match="only 2 distinct points"):
        cluster([4, 4, 4, 9, 9], k=3)


def test_no_cluster_ends_empty_and_no_row_on_a_boundary():
    source = frame([0, 10, 5, 5, 4, 6]).with_columns(start=pl.Series([1, 1, 2, 2, 3, 3]))
    result = pipeline.cluster(source, init_labels="start", scale="none")
    assert len(result.clusters) == 3
    assert result.assign(source).assignments["cluster"].to_list() == labels(result)
    tied = frame([0, 2, 3]).with_columns(start=pl.Series([1, 1, 2]))
    assert labels(pipeline.cluster(tied, init_labels="start", scale="none")) == [2, 1, 1]


def test_random_partition():
    assert cluster(blobs(90), k=3, init="random-partition").scores["wss"][0] == pytest.approx(
        cluster(blobs(90), k=3).scores["wss"][0]
    )


@pytest.mark.parametrize("seed", range(3))
def test_a_few_far_rows_get_their_cluster_despite_sampling(seed):
    points = np.vstack([blobs(120_000, centres=((0, 0), (2000, 0), (0, 2000))), [[300, 300]] * 3])
    result = cluster(points, k=4, seed=seed)
    assert result.clusters["size"][-1] == 3
    assert len(result.points) == 100_000
    assert f"sample of 2,000 rows, drawn with seed {seed}" in repr(result)


def test_many_rows_with_no_gaps_stop_close_to_where_they_would_settle():
    source = frame(np.random.default_rng(0).random((110_000, 6)))
    result = cluster(source.to_numpy(), k=5)
    found, points = result.labels["cluster"].to_numpy() - 1, source.to_numpy()
    means = np.array([points[found == each].mean(axis=0) for each in range(5)])
    assert "k-means stopped for k = 5" in result.notices[0]
    assert result.centroids["value"].to_numpy() == pytest.approx(means.ravel())
    assert result.scores["wss"][0] == pytest.approx(((points - means[found]) ** 2).sum())
    assert (result.assign(source).assignments["cluster"] != result.labels["cluster"]).mean() < 0.01
    settled = pipeline.cluster(source.with_columns(start=found), init_labels="start", scale="none")
    assert settled.notices == []
    assert_frame_equal(settled.assign(source).assignments, settled.labels)
    assert result.scores["wss"][0] < settled.scores["wss"][0] * 1.005


@pytest.mark.parametrize("missing", ["drop", "mean"])
def test_rows_too_many_for_memory_give_the_same_result(missing):
    """The rows are more than one block, and more than one read, of the scratch file."""
    rows = blobs(270_000)
    rows[::97, 1] = np.nan
    # The low limit leaves DuckDB one thread. With more it cuts other batches, whose sums round the means differently.
    options = {"k": "2..3", "missing": missing, "scale": "minmax", "threads": 1}
    expected = cluster(rows, **options)
    options["memory_limit"] = "200MB"
    result = cluster(rows, **options)
    for table in ("labels", "centroids", "scores", "points", "scaling"):
        assert_frame_equal(getattr(result, table), getattr(expected, table), check_exact=True)
    assigned = result.assign(frame(rows), missing=missing, memory_limit="200MB")
    assert_frame_equal(assigned.assignments, result.labels)
    with pytest.raises(InputError, match="of memory; there is room for"):
        cluster(rows, **options, method="ward")


def test_numbers_stay_put_when_sizes_change():
    left, right = blobs(50, centres=[(0, 0)]), blobs(50, centres=[(20, 0)])
    cluster(np.vstack([left, right[:10]]), k=2, db="r.duckdb")
    again = cluster(np.vstack([right, left[:10]]), k=2, db="r.duckdb")
    assert again.clusters["size"].to_list() == [10, 50]
    assert cluster(np.vstack([right, left[:10]]), k=2, db="r.duckdb", name="other").clusters["size"].to_list() == [
        50,
        10,
    ]


def test_cut_needs_no_source_and_leaves_the_earlier_result():
    frame(blobs(40)).write_csv("p.csv")
    first = pipeline.cluster("p.csv", method="ward", k=2, db="r.duckdb")
    fresh = pipeline.cluster("p.csv", method="ward", k=5)
    write("p.csv", "gone")
    again = pipeline.cut(k=5, db="r.duckdb")
    for table in ("labels", "clusters", "centroids", "scores", "merges"):
        assert_frame_equal(getattr(again, table), getattr(fresh, table))
    assert len(first.clusters) == 2


def test_a_constant_feature_scales_to_zero():
    result = pipeline.cluster(frame([(0.1, x) for x in range(7)]), k=2)
    assert result.centroids.filter(feature="column_0")["scaled_value"].to_list() == [0, 0]
    assert "column_0" in result.notices[0]


def test_binary_features_in_any_spelling():
    source = write("b.csv", "id,a,b,c\nw,no,FALSE,0\nx,No,false,0\ny,yes,true,0\nz,YES,false,1\n")
    found = {
        name: pipeline.distances(source, id="id", distance=name).distances.rows() for name in ("jaccard", "matching")
    }
    assert found["jaccard"] == [
        ("w", "x", 0),
        ("w", "y", 1),
        ("w", "z", 1),
        ("x", "y", 1),
        ("x", "z", 1),
        ("y", "z", 2 / 3),
    ]
    assert [row[2] for row in found["matching"]] == pytest.approx([0, *[2 / 3] * 5])


def test_expressions_work_on_any_frame():
    rows = pl.DataFrame({"x": [1e15 + 1, 1e15 + 2, 1e15 + 3], "y": [0, 4, None]})
    assert rows.select(scaling.zscore("x"), scaling.minmax("y")).rows() == [(-1, 0), (0, 1), (1, None)]
    assert rows.select(distances.euclidean(["x", "y"], [1e15 - 1, 0])).to_series().to_list() == [2, 5, None]
    assert pl.DataFrame({"x": [-9, 0, 9]}).select(scaling.log("x")).to_series().to_list() == pytest.approx([-1, 0, 1])


@pytest.mark.parametrize(
    ("cell", "problem"), [("", "missing"), ("NA", "missing"), ("inf", "infinite"), ("lots", "'lots' is not a number")]
)
def test_missing_values(cell, problem):
    source = write("m.csv", f"x,y\n1,2\n2,{cell}\n9,4\n")
    with pytest.raises(InputError, match=f"Column y, row 2.*{problem}"):
        pipeline.cluster(source, k=2)
    dropped = pipeline.cluster(source, k=2, missing="drop")
    assert (dropped.labels["id"].to_list(), dropped.runs["rows_skipped"][0]) == (["1", "3"], 1)
    filled = pipeline.cluster(source, k=2, missing="mean")
    assert filled.points["features"][1].to_list() == [2, 3]
    assert filled.assign(write("n.csv", "y,x\n,2\n"), missing="mean").assignments["distance"][0] == pytest.approx(
        filled.labels["distance"][1]
    )


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("id,x\n7,1\n7.0,2\n", {"id": "id"}, "'7' is a duplicate, in rows 1 and 2"),
        ("id,x\n7,1\n,2\n", {"id": "id"}, "row 2 is empty"),
        ("name,x\nann,1\nbo,2\n", {"missing": "drop"}, "Column name, row 1.*--id"),
        ("x\n0\n2\n", {"method": "single", "distance": "jaccard"}, "row 2: 2 is not binary"),
        ("x\n0\n2\n", {"distance": "manhattan"}, "single, complete or average"),
        ("x\n0\n1e200\n", {}, "too large"),
        ("x\n0\n2\n", {"k": 3, "method": "ward"}, "only 2 rows"),
        ("x\n0\n2\n", {"k": "5..2"}, "--k must be"),
        ("x\n0\n2\n", {"k": None}, "Give either --k"),
    ],
)
def test_refusals(text, options, message):
    with pytest.raises(InputError, match=message):
        pipeline.cluster(write("p.csv", text), **{"k": 1, **options})


def test_all_pairs_that_do_not_fit_are_refused():
    source = frame(blobs(40_000))
    with pytest.raises(InputError, match=r"take 6.4 GB.*ward, single, centroid or kmeans"):
        pipeline.cluster(source, k=2, method="average", memory_limit="1GB")
    with pytest.raises(InputError, match=r"799,980,000 pairs, which take 32.0 GB"):
        pipeline.distances(source, memory_limit="1GB")


def test_skewed_features_get_a_suggestion():
    spend = frame(np.random.default_rng(0).lognormal(0, 2, 300))
    assert "--scale log" in repr(pipeline.cluster(spend, k=2))
    assert "--scale log" not in repr(pipeline.cluster(spend, k=2, scale="log"))
    shares = spend.select(pl.all() / pl.all().sum())
    assert "--scale log" not in repr(pipeline.cluster(shares, k=2))


def test_customers():
    rows = [
        "1.0,a,2024-01-01 23:00,10",
        "1,a,2024-01-01 23:00,5",
        "1,b,2024-01-05 09:00,-3",
        "2,c,2024-01-02 10:00,0.1",
        "2,c,2024-01-02 10:00,0.2",
    ]
    rows += ["4,g,2024-01-02 10:00,-2"]
    rows += ["2,c,2024-01-02 10:00,-0.3", ",d,2024-01-09 08:00,7", "3,e,2024-01-08 12:00,4", "3,f,2024-01-03 12:00,1"]
    options = {
        "source": write("s.csv", "\n".join(["c,b,d,m", *rows])),
        "customer": "c",
        "basket": "b",
        "date": "d",
        "amount": "m",
    }
    result = pipeline.customers(**options)
    assert result.customers.rows() == [("1", 8, 1, 12.0), ("2", 7, 1, 0.0), ("3", 1, 2, 5.0)]
    assert result.runs["rows_skipped"][0] == 1
    assert "1 customer left out" in repr(result)
    earlier = pipeline.customers(**options, as_of="2024-01-03").customers
    assert earlier.rows() == [("1", 2, 1, 15.0), ("2", 1, 1, 0.0), ("3", 0, 1, 1.0)]


def test_online_retail_segments_are_usable(public):
    options = {"customer": "CustomerID", "basket": "InvoiceNo", "date": "InvoiceDate", "amount": "Quantity * UnitPrice"}
    customers = pipeline.customers(public / "online-retail", **options).customers
    sizes = pipeline.cluster(customers, id="customer", scale="log", k="3..6").clusters["size"]
    assert sizes.sum() == 4_339
    assert sizes.max() < 2_000
    assert (sizes > 400).sum() >= 3
