"""Known answers, and what the options promise."""

import random

import polars as pl
import pytest

import pipeline
from pipeline import InputError
from tests.helpers import SALES, write

RETAIL = {"basket": "InvoiceNo", "item": "StockCode", "where": "Quantity > 0", "min_confidence": 0.5}
SHOP = {"basket": "basket", "item": "product"}


def mine(text, **options):
    return pipeline.rules([basket.strip().split(",") for basket in text.split("|")], layout="list", **options)


def rule(result, antecedent, consequent):
    (found,) = [
        row for row in result.rules.to_dicts() if (row["antecedent"], row["consequent"]) == (antecedent, consequent)
    ]
    return found


def test_online_retail(public):
    result = pipeline.rules(public / "online-retail", **RETAIL, label="Description", amount="Quantity * UnitPrice")
    sizes = [len(each) for each in (result.transactions, result.items, result.itemsets, result.rules)]
    assert (result.runs["rows_read"][0], *sizes, result.rules["is_redundant"].sum()) == (
        531_285,
        20_728,
        3_941,
        1_840,
        775,
        2,
    )
    found = rule(result, ["22697"], ["22699"])
    assert [found[each] for each in ("count", "confidence", "lift", "revenue")] == pytest.approx(
        [768, 0.7566502, 14.7128, 38_860.25], rel=1e-5
    )
    assert found["rule"] == "{GREEN REGENCY TEACUP AND SAUCER} -> {ROSES REGENCY TEACUP AND SAUCER}"


def test_online_retail_at_lower_support(public):
    result = pipeline.rules(public / "online-retail", **RETAIL, min_support=0.005)
    assert (len(result.itemsets), len(result.rules), result.rules["is_redundant"].sum()) == (16_352, 17_958, 824)


def test_online_retail_by_country_works_with_the_defaults(public):
    result = pipeline.rules(public / "online-retail", basket="InvoiceNo", item="StockCode", by="Country")
    france = pipeline.rules(
        public / "online-retail", basket="InvoiceNo", item="StockCode", where="Country = 'France'", min_count=10
    )
    assert result.rules.filter(Country="France")["rule"].to_list() == france.rules["rule"].to_list() != []
    assert "at least 10 baskets" in repr(result)


@pytest.mark.parametrize(("file", "layout"), [("groceries.csv", "list"), ("groceries_onehot.csv.gz", "onehot")])
def test_groceries(public, file, layout):
    options = {"source": public / "baskets" / file, "layout": layout}
    result = pipeline.rules(**options, min_support=0.001, min_confidence=0.5)
    assert (len(result.transactions), len(result.items), len(result.itemsets)) == (9_835, 169, 13_492)
    assert (result.itemsets["is_closed"].sum(), result.itemsets["is_maximal"].sum()) == (13_464, 7_794)
    assert (len(result.rules), result.rules["is_redundant"].sum()) == (5_668, 572)
    assert len(pipeline.rules(**options, min_support=0.001, min_confidence=0.5, max_consequent=0).rules) == 5_829
    rules = pipeline.rules(**options, min_support=0.006).rules
    first = rules.row(0, named=True)
    assert (len(rules), first["antecedent"], first["consequent"]) == (463, ["herbs"], ["root vegetables"])
    expected = {"count": 69, "confidence": 0.43125, "lift": 3.956477, "leverage": 0.005242526, "conviction": 1.566596}
    expected |= {"jaccard": 0.05932932, "kulczynski": 0.2478078, "p_value": 6.170028e-26}
    assert {name: first[name] for name in expected} == pytest.approx(expected, rel=1e-6, abs=0)


def test_groceries_hierarchy(public):
    folder = public / "baskets"
    result = pipeline.rules(
        folder / "groceries.csv", layout="list", hierarchy=folder / "groceries_hierarchy.csv", min_support=0.03
    )
    trivial = "FROM itemsets JOIN item_groups ON list_contains(items, item) AND list_contains(items, item_group)"
    assert result.sql(trivial).is_empty()
    assert result.rules["rule"].str.contains("=").any()
    suggested = result.recommend(items=["yogurt", "pork"]).recommendations["item"]
    assert len(suggested) and not suggested.str.contains("=").any()


@pytest.mark.parametrize(
    ("file", "count", "itemsets"), [("chess", 1918, 254_944), ("mushroom", 813, 574_431), ("retail", 89, 7_589)]
)
def test_fimi(public, file, count, itemsets):
    result = pipeline.rules(
        public / "baskets" / f"{file}.dat", layout="list", min_count=count, min_confidence=1, min_lift=9
    )
    assert result.sql("SELECT count(*) FROM itemsets").item() == itemsets


def test_textbook_baskets():
    baskets = (
        "bread,milk|bread,diapers,beer,eggs|milk,diapers,beer,cola|bread,milk,diapers,beer|bread,milk,diapers,cola"
    )
    assert len(mine(baskets, min_count=3).itemsets) == 8
    found = rule(mine(baskets, min_count=2), ["diapers", "milk"], ["beer"])
    assert (found["support"], found["confidence"], found["lift"]) == pytest.approx((2 / 5, 2 / 3, 10 / 9))


def test_thresholds_are_inclusive_and_exact():
    assert ["jam", "tea"] in mine("|".join(["tea,jam"] * 7 + ["rice"] * 93), min_support=0.07).itemsets[
        "items"
    ].to_list()
    assert mine("tea,jam|oil|oil", min_support=0.3334).itemsets["items"].to_list() == [["oil"]]
    assert len(mine("|".join(["tea,jam"] * 5 + ["tea"]), min_confidence=5 / 6).rules) == 2


def test_count_replaces_the_default_support_but_not_a_given_one():
    baskets = "|".join(["tea,jam"] + ["rice"] * 199)
    assert [
        len(mine(baskets, **each).rules) for each in ({}, {"min_count": 1}, {"min_count": 1, "min_support": 0.01})
    ] == [0, 2, 0]


def test_an_item_in_every_basket():
    assert sorted(mine("bag,tea|bag,jam", min_count=1).itemsets["items"].to_list()) == [
        ["bag"],
        ["bag", "jam"],
        ["bag", "tea"],
        ["jam"],
        ["tea"],
    ]


def test_an_equally_confident_longer_rule_is_redundant():
    assert rule(mine("tea,oil,jam|tea,jam|oil"), ["oil", "tea"], ["jam"])["is_redundant"]


@pytest.mark.parametrize(
    ("baskets", "options", "reason"),
    [
        ("tea|jam|tea", {"min_support": 0.3}, "no items occur together"),
        ("tea,jam|tea|tea", {"min_support": 0.5}, "Lower --min-support"),
        ("tea,jam|tea|jam", {"min_count": 3}, "Lower --min-count"),
        ("tea,jam|tea|jam", {"min_confidence": 0.9}, "highest confidence is 0.5. Lower --min-confidence"),
        ("tea,jam|tea|jam", {"min_lift": 2}, "0.75. Lower --min-lift"),
        ("tea,jam", {"max_length": 1}, "--max-length"),
    ],
)
def test_no_rules_are_explained(baskets, options, reason):
    result = mine(baskets, **options)
    assert result.rules.is_empty()
    assert result.rules.schema == mine("tea,jam").rules.schema
    assert reason in repr(result)


def test_labels():
    rows = ["1,a,Tea", "1,b,Jam", "2,a,Chai", "2,a,", "2,a, ", "2,c,Jam", "3,a,Tea", "3,d,Y", "4,d,X", "4,e,", "4,a,"]
    result = pipeline.rules(write("s.csv", "\n".join(["b,i,l", *rows])), basket="b", item="i", label="l")
    assert dict(result.items.select("item", "label").rows()) == {
        "a": "Tea",
        "b": "Jam",
        "c": "Jam",
        "d": "X",
        "e": None,
    }
    assert {"{Jam (b)} -> {Tea}", "{e} -> {X}"} <= set(result.rules["rule"])


def test_lines_without_a_key_or_an_item_are_counted():
    result = pipeline.rules(write("s.csv", "b,i,x\n1,tea,1\n,jam,1\n ,oil,1\n2,,1\n"), basket="b", item="i")
    assert result.runs.select("rows_read", "rows_skipped", "rows_without_item").row(0) == (4, 2, 1)
    assert result.items.select("item", "support").rows() == [("tea", 0.5)]
    assert "2 lines skipped" in repr(result)


def test_items_are_trimmed_and_normalised_but_keep_their_case():
    result = mine("the\u0301, Tea|th\u00e9\u00a0,tea")
    assert dict(result.items.select("item", "count").rows()) == {"thé": 2, "Tea": 1, "tea": 1}
    assert "Tea / tea" in result.notices[0]


def test_printed_rules_leave_out_the_redundant_the_chancy_and_the_mirrored():
    printed = repr(mine("|".join(["tea,jam,bag"] * 60 + [f"a{at},b{at},bag" for at in range(400)])))
    assert [line.split("  ")[-1] for line in printed.splitlines() if "->" in line] == ["{jam} -> {tea}"]
    assert "Nothing stands out" in repr(mine("tea,jam|oil"))


def test_an_unknown_target_is_refused_with_the_nearest_names():
    with pytest.raises(InputError, match=r"no item 'Pastta'.*'Pasta'"):
        pipeline.rules(SALES, **SHOP, consequent="Pastta")


def test_a_group_named_like_a_result_column_is_refused():
    with pytest.raises(InputError, match="column of their own called 'support'"):
        pipeline.rules(SALES, query="SELECT *, store AS support FROM source", **SHOP, by="support")


def test_groups_derived_in_a_query_keep_their_type():
    result = pipeline.rules(
        SALES, query="SELECT *, month(date) AS month FROM source", **SHOP, by=["month", "store"], top=2
    )
    assert result.rules.schema["month"] == pl.Int64
    assert set(result.rules["month"]) <= set(range(1, 13)) and len(result.rules) > 12


def test_recommend_suggests_an_item_once():
    result = mine("tea,oil,jam|tea,oil,jam")
    assert result.recommend(items="tea,oil").recommendations["item"].to_list() == ["jam"]
    with pytest.raises(InputError, match="Did you mean 'tea'"):
        result.recommend(items="teaa")


def test_recommend_uses_each_group_s_own_rules():
    frame = pl.DataFrame({"store": [1, 1, 2, 2], "b": 1, "i": ["tea", "jam", "tea", "oil"]})
    result = pipeline.rules(frame, basket="b", item="i", by="store", min_count=1)
    found = result.recommend(
        write("new.csv", "store,b,i\n1,x,tea\n2,x,tea\n3,x,tea\n"), basket="b", item="i"
    ).recommendations
    assert found.select("store", "basket", "item").rows() == [("1", "x", "jam"), ("2", "x", "oil")]
    with pytest.raises(InputError, match="no column 'store'"):
        result.recommend(frame.drop("store"), basket="b", item="i")


def test_an_explosion_is_refused_before_it_happens():
    with pytest.raises(InputError, match=r"Level 4 shows.*--max-itemsets is 20,000,000.*--max-length 4"):
        pipeline.rules([[f"item {at}" for at in range(60)]] * 5, layout="list")
    assert len(pipeline.rules([[f"item {at}" for at in range(60)]] * 5, layout="list", max_length=2).itemsets) == 1830


def test_the_limit_on_itemsets_is_exact_and_covers_rules():
    baskets = "a,b,c,d|a,b,c,d|e"
    assert len(mine(baskets, max_itemsets=16, min_confidence=1, min_lift=9, max_length=2).itemsets) == 11
    assert len(mine(baskets, max_itemsets=28).rules) == 28
    for options, what in [
        ({"max_itemsets": 15}, "itemsets"),
        ({"max_itemsets": 27}, "rules"),
        ({"max_itemsets": 49, "max_consequent": 0}, "rules"),
    ]:
        with pytest.raises(InputError, match=f"{what}; --max-itemsets"):
            mine(baskets, **options)


def test_an_exploding_group_is_named():
    rows = [("Depot", basket, f"item {at}") for basket in range(10) for at in range(60)] + [("Shop", 1, "tea")]
    with pytest.raises(InputError, match=r"group store = 'Depot' \(10 baskets\)"):
        pipeline.rules(pl.DataFrame(rows, ["store", "b", "i"], orient="row"), basket="b", item="i", by="store")


def test_top_calls_no_itemset_maximal_that_has_a_frequent_superset():
    baskets = "|".join(["tea,jam"] * 30 + ["tea,jam,oil"] * 12)
    found = mine(baskets, top=1, min_support=0.1).itemsets.filter(length=2).select("items", "is_maximal").rows()
    assert found in ([(["jam", "tea"], None)], [(["jam", "tea"], False)])
    assert mine("tea,jam", top=9, min_count=1).itemsets.filter(length=2)["is_maximal"].to_list() == [True]


@pytest.mark.parametrize(
    "options",
    [
        {"min_lift": 1.2},
        {"min_lift": 1.5, "max_consequent": 0},
        {"consequent": "0"},
        {"top": 3},
        {"top": 3, "max_consequent": 2},
    ],
)
def test_a_search_whose_results_fit_the_limit_is_not_refused(options):
    rng = random.Random(0)
    baskets = [[0, 1, *(item for item in range(2, 8) if rng.random() < 0.8)] for _ in range(30)]
    options = {"layout": "list", "min_count": 2, "min_confidence": 0.1, **options}
    whole = pipeline.rules(baskets, **options)
    most = max(len(whole.itemsets), len(whole.rules), 2**8 * ("consequent" in options))
    assert pipeline.rules(baskets, **options, max_itemsets=most).rules.equals(whole.rules)


def test_top_stops_just_above_an_explosion():
    baskets = [["tea", "jam"]] * 100 + [[f"item {at}" for at in range(60)]] * 99
    assert len(pipeline.rules(baskets, layout="list", top=2).rules) == 2
