"""A Python result shows its own run, from any thread."""

from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import polars as pl
import pytest

import pipeline
from pipeline import InputError

DB = "r.duckdb"
POINTS = pl.DataFrame({"x": [1, 2, 9, 20]})


def mine(*items, **options):
    return pipeline.rules([items], layout="list", **{"db": DB, **options})


def test_a_result_never_shows_a_later_run_s_tables():
    first = mine("a", "b")
    suggested = first.recommend([["a"]], layout="list")
    mine("x", "y").recommend([["x"]], layout="list")
    assert (first.items["item"].to_list(), suggested.recommendations["item"].to_list()) == (["a", "b"], ["b"])
    for look in (
        lambda: suggested.rules,
        lambda: suggested.sql("FROM recommendations JOIN rules USING (rule_id)"),
        lambda: suggested.recommend(items="a"),
        lambda: first.sql("FROM recommendations"),
    ):
        with pytest.raises(InputError, match="A later run has replaced"):
            look()
    assert "x" not in first.sql("SELECT item FROM items")["item"]
    assert first.report().exists() and "recommendations" in first._workspace.progress.notices[-1]


def test_a_tree_is_cut_again_but_lends_no_other_cut_s_labels():
    tree = pipeline.cluster(POINTS, k=2, method="single", db=DB)
    three = tree.cut(k=3)
    assert len(three.merges) == 3 and len(tree.cut(k=4).clusters) == 4
    with pytest.raises(InputError, match="A later `cut`"):
        three.assign(POINTS)
    pipeline.cluster(POINTS * 2, k=2, method="ward", db=DB)
    with pytest.raises(InputError, match="A later run"):
        _ = three.points


@pytest.mark.parametrize("db", [None, DB])
def test_one_result_serves_several_threads(db):
    result = mine("a", "b", db=db)
    looks = [
        lambda: len(result.sql("FROM rules")),
        lambda: len(result.recommend(items="a").recommendations) + 1,
        lambda: len(result.plot.items().data) + 1,
        lambda: len(result.recommend([["a"], ["b"]], layout="list").recommendations),
    ]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda look: look(), looks * 5)) == [2] * 20


def test_a_query_that_is_exported_runs_once():
    returned = pipeline.sql("SELECT random() AS x FROM range(3)", output="o.parquet")
    assert returned.equals(pl.read_parquet("o.parquet"))


def test_a_result_s_sql_takes_the_caller_s_frames():
    result, prices = mine("a", "b"), {"item": ["a"], "price": [2]}
    for frame in (pl.DataFrame(prices), pd.DataFrame(prices)):
        assert result.sql("SELECT item, price FROM items JOIN prices USING (item)", prices=frame).rows() == [("a", 2)]
    with pytest.raises(InputError, match="prices"):
        result.sql("FROM prices")
