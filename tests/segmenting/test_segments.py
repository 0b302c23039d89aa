"""`segment`, on customers whose kinds are known."""

import re
from datetime import date

import numpy as np
import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from pipeline.clustering.model import ClusteringModel
from pipeline.ids import Ids
from pipeline.segmenting.features import CustomerDataset
from pipeline.segmenting.selection import find_segments
from tests.helpers import write
from tests.segmenting.shops import COLUMNS, LAST, MIX, alike, by_taste, by_worth, kinds_of


@pytest.fixture(scope="module")
def tastes():
    return by_taste(), pipeline.segment(by_taste(), **MIX)


def test_planted_tastes_are_found_and_named(tastes):
    sales, result = tastes
    kinds, right = kinds_of(result.labels, sales)
    assert sorted(kinds.values()) == [0, 1, 2, 3] and right > 0.99 and "These are real segments" in repr(result)
    joined = sales.join(result.members.select("cluster", c=pl.col("customer").cast(int)), on="c")
    for row in result.segments.to_dicts():
        own = joined.filter(cluster=row["cluster"])
        assert {int(each) // 3 for each in re.findall(r"A(\d\d)", row["name"])} == {kinds[row["cluster"]]}
        assert (row["customers"], row["revenue"]) == (own["c"].n_unique(), own["x"].sum()) and row["stability"] > 0.95
        assert (row["share"], row["revenue_share"]) == pytest.approx(
            (row["customers"] / 400, row["revenue"] / sales["x"].sum())
        )
        shown, aisle = re.match(r"Spend ([\d.]+%) on (\w+)", row["description"]).groups()
        share, overall = (each.filter(aisle=aisle)["x"].sum() / each["x"].sum() for each in (own, sales))
        profile = result.profiles.filter(cluster=row["cluster"], value=aisle).select("share", "overall_share", "index")
        assert shown == f"{share:.1%}" and profile.row(0) == pytest.approx((share, overall, 100 * share / overall))


def test_planted_kinds_of_value_and_odd_customers():
    odd = [(900, 1, LAST, 1e7, 0), (901, 2, LAST, 5.0, 1), (901, 3, LAST, -9000.0, 1)]
    sales = pl.concat([plain := by_worth(), pl.DataFrame(odd, plain.schema, orient="row").with_columns(b=-pl.col("b"))])
    result = pipeline.segment(sales, **COLUMNS)
    kinds, right = kinds_of(result.labels, sales)
    said = {kinds[row["cluster"]]: (row["name"], row["description"]) for row in result.segments.to_dicts()}
    assert len(result.segments) == 3 and len(result.labels) == 302 and right > 0.99
    assert [said[each][0] for each in range(3)] == ["Best customers", "Lapsed one-time buyers", "Lapsed regulars"]
    assert said[1][1].startswith("Typically last bought 7 months ago, came once and spent ")
    assert_frame_equal(result.customers, pipeline.customers(sales, **COLUMNS).customers)
    assert_frame_equal(result.assign(sales).assignments, result.labels)
    assert "so give as long a period" in result.assign(sales.filter(pl.col("d") > date(2024, 12, 1))).notices[0]


@pytest.mark.parametrize("seed", [1, 2])
def test_customers_who_are_all_alike(seed):
    sales = by_taste(seed, kinds=0)
    assert all("no real segments" in repr(pipeline.segment(sales, k="3..4", **each)) for each in (MIX, COLUMNS))


def test_one_basket_or_one_rare_aisle_makes_no_segment():
    sales = by_taste(kinds=3, customers=300)
    once = pl.DataFrame({"c": range(1000, 1004), "b": range(-4, 0)}).with_columns(
        d=LAST, aisle=pl.lit("rare"), x=500.0, kind=9
    )
    result = pipeline.segment(pl.concat([sales, once], how="vertical_relaxed"), k="3..5", min_size="5%", **MIX)
    assert len(result.labels) == 304 and len(result.segments) == 3 and kinds_of(result.labels, sales)[1] > 0.99
    assert pipeline.segment(sales, k=5, min_size=35, **MIX).segments["customers"].min() >= 35
    with pytest.raises(InputError, match="cannot be divided into 3 or more"):
        pipeline.segment(sales, min_size="40%", **MIX)


def test_names_stay_with_their_segments_from_night_to_night():
    def named(result, sales):
        kinds = kinds_of(result.labels, sales)[0]
        return {kinds[cluster]: name for cluster, name in result.segments.select("cluster", "name").rows()}

    options, first = {"db": "shop.duckdb", "k": "3..4", **MIX}, by_taste(kinds=3, customers=200, sizes=[0.5, 0.3, 0.2])
    pipeline.segment(first, **options)
    names = write("names.csv", "cluster,name\n1,Bakers\n3,=Brewers\n")
    before = named(pipeline.segment(first, names=names, **options), first)
    later = by_taste(1, kinds=3, customers=200, aisles=31, sizes=[0.2, 0.3, 0.5])
    for given in (None, names):
        after = named(pipeline.segment(later, names=given, **options), later)
        assert (before[0], before[2]) == (after[0], after[2]) == ("Bakers", "=Brewers")
    with pytest.raises(InputError, match="there are 3, which --k rules out"):
        pipeline.segment(later, **options | {"k": 5})
    with pytest.raises(InputError, match="has '7' where a segment's number should be"):
        pipeline.segment(later, names=pl.DataFrame({"cluster": [7], "name": ["x"]}), **options)


def test_a_profile_may_cover_only_some_customers(tastes):
    sales, _ = tastes
    known = sales.select("c", "kind").unique().filter(pl.col("c") < 200).sort("c")
    table = known.select(
        pet=pl.when(kind=0).then(pl.lit("dog")).otherwise(pl.lit("cat")), c="c", age=20 + pl.col("c") % 50
    )
    result = pipeline.segment(sales, profile=table.with_columns(mail=pl.format("m{}", "c")), k=4, **MIX)
    dogs = result.profiles.filter(attribute="pet", value="dog").sort("share").row(-1, named=True)
    assert (dogs["share"], dogs["overall_share"]) == pytest.approx((1, (known["kind"] == 0).mean()))
    assert result.profiles.filter(attribute="age")["value"].n_unique() == 4 and "mail" in result.notices[0]
    assert "cover 200 of 400" in repr(result) and "pet: dog" in repr(result) and "age:" not in repr(result)
    with pytest.raises(InputError, match="none of the customers"):
        pipeline.segment(sales, profile=table.with_columns(c=-1 - pl.col("c")), k=4, **MIX)


def test_next_month_s_lines_are_assigned(tastes):
    sales, result = tastes
    assert_frame_equal(result.assign(sales).assignments, result.labels)
    later = by_taste(5, customers=100).with_columns(pl.col("aisle").replace({"A29": "Toys"}))
    assigned = result.assign(later)
    assert kinds_of(assigned.assignments, later) == (kinds_of(result.labels, sales)[0], 1)
    assert assigned.notices == ["Left out, as new since the segments were found: Toys."]


def test_a_lookup_gives_the_mix_and_the_segments_give_groups(basketry, tastes):
    tastes[0].rename({"aisle": "item"}).write_csv("sales.csv")
    tastes[0].select(item="aisle", shelf=pl.col("aisle").str.replace("A", "S")).unique().write_csv("products.csv")
    flags = [word for key, value in COLUMNS.items() for word in (f"--{key}", value)]
    basketry("segment", "sales.csv", *flags, "--lookup", "products.csv", "--mix", "shelf", "--k", 4)
    assert "More S" in basketry("assign", "sales.csv").out
    basketry(
        "rules", "sales.csv", "--basket", "b", "--item", "item", "--lookup", "members:customer=c", "--by", "segment"
    )
    assert set(pipeline.sql("FROM items")["segment"]) == set(pipeline.sql("FROM segments")["name"])
    basketry("report"), basketry("cluster", "--table", "customers", "--id", "customer", "--k", 2)
    assert {"segments", "members", "profiles"}.isdisjoint(pipeline.sql("SHOW TABLES")["name"])


def test_a_small_sample_finds_the_planted_tastes(tastes):
    sales, result = tastes
    shares = np.array(result.points["features"].to_list()).T.copy()
    dataset = CustomerDataset(ClusteringModel("kmeans", "euclidean", 0, ()), Ids(), shares, np.sqrt(shares))
    segmentation = find_segments(dataset, range(3, 6), min_size=8, seed=0, sample_size=200)
    assert kinds_of(result.points.select("id", cluster=segmentation.clusters), sales)[1] > 0.99


def test_many_customers_are_segmented_from_a_sample():
    sales = alike(0, customers=24_000)
    result = pipeline.segment(sales, k=3, **COLUMNS)
    assert "found among 20,000 customers" in repr(result) and len(result.labels) == sales["c"].n_unique()
    assert_frame_equal(result.assign(sales).assignments, result.labels)
