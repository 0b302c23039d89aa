"""`neighbours`, and `recommend` after `affinities`."""

import subprocess
import sys
from types import SimpleNamespace

import numpy as np
import polars as pl
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from pipeline.commands import affinities
from pipeline.findings.affinities import PairCriteria, find_pairs
from pipeline.mining.encoding import encoded_baskets
from pipeline.recommending.basket_weights import learn_weights
from pipeline.recommending.model import WEIGHT_SCALE
from pipeline.recommending.schema import WEIGHTS
from pipeline.sales.model import request_of
from pipeline.statements import sql
from tests.helpers import tuned, write
from tests.recommending.shops import COLUMNS, shop

SALES = shop()


def affinities_regressing(regressed_items, source, **options):
    """Run `affinities`, and learn its weights again with only so many items in the regression."""

    def work(workspace, options, tuning):
        outcome, engine = affinities.work(workspace, options), workspace.engine
        with encoded_baskets(request_of(workspace, engine, options), None, None, tuning) as encoded:
            pairs = find_pairs(engine, encoded, PairCriteria(options.min_count, options.max_pairs), tuning)
            weights = learn_weights(engine, encoded, pairs, regressed_items)
        workspace.stage(options.name, WEIGHTS, sql("FROM $weights", weights=weights))
        return outcome

    return tuned(source, {}, SimpleNamespace(COMMAND=affinities.COMMAND, work=work), **options)


@pytest.mark.parametrize("tuning", [{}, {"lines_in_sql": 0, "pairs_in_sql": 0, "lines_in_a_block": 500}])
def test_weights_are_those_of_a_ridge_regression_on_the_other_items(tuning):
    result = tuned(SALES, tuning, affinities, **COLUMNS)
    ids = dict(result.sql("SELECT item, item_id FROM _pair_items").rows())
    baskets = [each for each in SALES.group_by("b").agg("i")["i"].to_list() if len(each) > 1]
    one_hot = np.zeros((len(baskets), len(ids) + 1))
    for at, basket in enumerate(baskets):
        one_hot[at, [0, *map(ids.get, basket)]] = 1
    weighted = one_hot / np.sqrt(one_hot.sum(axis=1, keepdims=True) - 1)
    weights = np.zeros((len(ids) + 1,) * 2)
    for item, suggested, weight in result.sql("FROM _weights").rows():
        weights[item, suggested] = weight / WEIGHT_SCALE / (1 if item else 0.6)
    for target in (1, 7, len(ids)):
        others = np.delete(np.arange(len(ids) + 1), target)
        gram = weighted[:, others].T @ one_hot[:, others]
        expected = np.linalg.solve(
            gram + np.diag(12 + 0.1 * gram.diagonal()), weighted[:, others].T @ one_hot[:, target]
        )
        assert weights[others, target] == pytest.approx(expected, abs=1e-4)


def test_an_item_outside_the_regression_has_half_its_neighbour_scores_as_weights():
    result = affinities_regressing(20, SALES, **COLUMNS)
    rows = result.sql(
        "SELECT weight, score FROM neighbours AS n JOIN _pair_items AS a ON a.item = n.item "
        "JOIN _pair_items AS b ON b.item = neighbour LEFT JOIN _weights AS w ON w.item_id = a.item_id "
        "AND suggested = b.item_id WHERE basis = 'bought together' AND a.item_id > 20"
    )
    assert len(rows) > 100 and (rows["weight"] / WEIGHT_SCALE).to_list() == pytest.approx(rows["score"] / 2, abs=1e-6)


@settings(max_examples=6)
@given(st.integers(0, 99), st.sampled_from([None, "store"]), st.sampled_from([1, 5, 60]), st.sampled_from([20, 4000]))
def test_a_table_of_baskets_gets_what_one_basket_does(seed, by, top, regressed_items):
    learnt = affinities_regressing(regressed_items, shop(seed), by=by, label="name", min_count=3, **COLUMNS)
    new = shop(seed + 1, 40).with_columns(pl.col("i").replace({"a1": "unknown"}))
    stored = learnt.recommend(new, top=top, exclude="b2", **COLUMNS).recommendations
    recommender = learnt.recommender()
    for basket, store, items in new.group_by("b", "store").agg("i").rows():
        expected = recommender(items, top, exclude=["b2"], group=[store] if by else ())
        rows = stored.filter(basket=str(basket)).sort("rank")
        assert rows.select("item", "label", "score", "because").rows() == list(map(tuple, expected))
        assert rows["rank"].to_list() == list(range(1, 1 + min(top, 48 - len({*items, "b2"} - {"unknown"}))))
        assert {*rows["item"]}.isdisjoint([*items, "b2"]) and {*rows["because"].explode().drop_nulls()} <= {*items}


def test_the_whole_basket_decides(basketry):
    lists = [["pasta", "egg", "bacon"]] * 30 + [["pasta", "tomato", "basil"]] * 40 + [["egg", "flour", "sugar"]] * 40
    pipeline.affinities(lists, layout="list", db="shop.duckdb")
    (first,) = pipeline.recommender("shop.duckdb")(["pasta", " egg"], 1)
    assert (first.item, sorted(first.because)) == ("bacon", ["egg", "pasta"])
    printed = basketry("recommend", "--items", "bacon", "--top", 6, "--db", "shop.duckdb").out
    assert "because of" in printed and printed.count("(a best seller)") == 4


def test_a_basket_that_has_everything_is_not_told_of_rules():
    learnt = pipeline.affinities([["tea", "jam"]] * 20, layout="list")
    assert "every item is in the basket" in repr(learnt.recommend(items=["tea", "jam"]))


def test_recommend_goes_by_the_later_analysis_unless_told():
    def rule_ids(**options):
        return pipeline.recommend(items="a1", db="shop.duckdb", **options).recommendations["rule_id"].null_count()

    options = {"db": "shop.duckdb", **COLUMNS}
    mined = pipeline.rules(SALES, min_confidence=0.05, label="name", **options)
    assert rule_ids() == 0
    pipeline.affinities(SALES, **options)
    assert (rule_ids(), rule_ids(using="rules")) == (5, 0)
    rows = mined.recommend(SALES.filter(i="a1"), exclude="a2", **COLUMNS).recommendations
    assert rows["because"].explode().unique().to_list() == ["a1"] and "a2" not in rows["item"]
    assert (rows["score"] == rows["confidence"]).all() and (rows["label"] == "Item " + rows["item"]).all()


@pytest.mark.parametrize(("command", "unneeded"), [("rules", {"scipy", "pyarrow"}), ("affinities", {"pyarrow"})])
def test_one_basket_is_answered_without_slow_imports(command, unneeded):
    getattr(pipeline, command)(SALES, db="shop.duckdb", **COLUMNS)
    words = ["-X", "importtime", "-m", "pipeline", "recommend", "--items", "a1", "--db", "shop.duckdb"]
    imports = subprocess.run([sys.executable, *words], capture_output=True, text=True, check=True).stderr
    assert not unneeded & set(imports.split())


def test_neighbours_and_what_thin_items_fall_back_on():
    sales = pl.concat([SALES.select("b", "i"), pl.DataFrame({"b": [5], "i": ["a-rare"]})])
    products = sales.select("i").unique().with_columns(brand=pl.lit("own"), Category=pl.col("i").str.head(1))
    result = pipeline.affinities(sales, lookup=products, exclude="a0", neighbours=14, **COLUMNS)
    neighbours = result.neighbours
    assert neighbours.group_by("item").agg(pl.col("neighbour").n_unique())["neighbour"].to_list() == [14] * 48
    assert not len(neighbours.filter((pl.col("item") == pl.col("neighbour")) | (pl.col("neighbour") == "a0")))
    together = neighbours.filter(basis="bought together")
    assert len(together) > 200 and (together["item"].str.head(1) == together["neighbour"].str.head(1)).mean() > 0.99
    sellers = sales.group_by("i").len().sort("len", "i", descending=[True, False])["i"].to_list()
    same_category = [each for each in sellers if each[0] == "a" and each not in ("a0", "a-rare")]
    expected = [(each, "same category") for each in same_category] + [
        (each, "best seller") for each in sellers if each[0] != "a"
    ][:3]
    assert neighbours.filter(item="a-rare").sort("rank").select("neighbour", "basis").rows() == expected
    best = result.sql("FROM neighbours JOIN pairs ON item = item_a AND neighbour = item_b WHERE rank = 1").row(
        0, named=True
    )
    baskets = len(sales.filter(i=best["item"]))
    assert best["score"] == pytest.approx((best["count"] - best["expected"]) / (baskets + 10), rel=0.01)


def test_unrelated_items_are_seldom_said_to_be_bought_together():
    neighbours = pipeline.affinities(shop(baskets=6000, loyalty=0), **COLUMNS).neighbours
    assert (neighbours["basis"] == "bought together").mean() < 0.03


def test_a_job_that_learns_and_recommends_is_not_run_twice():
    SALES.write_csv("sales.csv")
    step = '[[step]]\ncommand = "{}"\nsource = "sales.csv"\nbasket = "b"\nitem = "i"\n'
    job = write("j.toml", step.format("affinities") + step.format("recommend"))
    first, second = (pipeline.run(job, if_changed=True) for _ in range(2))
    assert (first.has_run, second.has_run) == (True, False)
    assert_frame_equal(first.recommendations, second.recommendations)


def test_what_cannot_be_recommended_from():
    with pytest.raises(InputError, match="Run `basketry affinities` first"):
        pipeline.rules(SALES, **COLUMNS).recommender()
    recommender = pipeline.affinities(SALES, by="store", **COLUMNS).recommender()
    with pytest.raises(InputError, match="give the basket's store"):
        recommender(["a1"])
    with pytest.raises(InputError, match="as lists"):
        recommender("a1", group=[1])
    lonely = pipeline.affinities([["tea"], ["jam"]], layout="list")
    assert lonely.recommender()(["tea"]) == [("jam", None, None, None)]
