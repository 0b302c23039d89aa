"""--lookup, --exclude, --levels and --bands."""

from pathlib import Path

import duckdb
import polars as pl
import pytest

import pipeline
from pipeline import InputError
from tests.helpers import write
from tests.nights.comparing import night

SALES = "basket,sku,store,qty\n1,7,n,1\n1,8,n,2\n2,7,s,1\n2,9,s,1\n3,007,s,1\n3,5,s,1\n3,8,s,-1\n"
PRODUCTS = "sku,name,aisle,price\n7,Tea,drinks,2.5\n8,Jam,spreads,10\n9,Cola,drinks,1\n007,Gin,spirits,20\n"
MINE = {"basket": "basket", "min_count": 1}


def counts(result):
    return dict(result.items.select("item", "count").rows())


@pytest.mark.parametrize("kind", ["csv", "parquet", "frame", "table"])
def test_a_lookup_s_columns_serve_in_every_option(kind):
    sales, lookup = write("s.csv", SALES), write("p.csv", PRODUCTS)
    frame = pl.read_csv(lookup, schema_overrides={"sku": pl.String})
    frame.write_parquet("p.parquet")
    with duckdb.connect("r.duckdb") as connection:
        connection.execute("CREATE TABLE products AS FROM 'p.parquet'")
    options = MINE | {
        "lookup": {"csv": lookup, "parquet": "p.parquet", "frame": frame, "table": "products"}[kind],
        "db": "r.duckdb",
    }
    result = pipeline.rules(sales, **options, item="aisle")
    assert counts(result) == {"drinks": 2, "spreads": 1, "spirits": 1}
    assert any("1 line had no sku" in each and "'5'" in each for each in result.notices)
    result = pipeline.rules(sales, **options, item="sku", label="name", amount="qty * price", where="price > 2")
    assert result.rules.select("rule", "revenue").rows() == [("{Jam} -> {Tea}", 22.5), ("{Tea} -> {Jam}", 22.5)]
    query = "SELECT basket, upper(aisle) AS a FROM source WHERE price < 15"
    assert counts(pipeline.rules(sales, **options, item="a", query=query)) == {"DRINKS": 2, "SPREADS": 1}


def test_keys_match_as_text_and_lookups_follow_each_other():
    sales = pl.DataFrame({"basket": [1, 1, 2], "product": [7, 8, 9]})
    lookups = [f"{write('p.csv', PRODUCTS)}:sku=product", write("a.csv", "Aisle;floor\ndrinks;up\nspreads;down\n")]
    assert counts(pipeline.rules(sales, **MINE, item="floor", lookup=lookups)) == {"up": 2, "down": 1}


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (PRODUCTS + "8,Marmalade,spreads,3\n", "", "has '8' on 2 rows"),
        ("code,aisle\n7,a\n", "", "shares no column.*TABLE:code=SOURCE_COLUMN"),
        ("sku,store,aisle\n7,n,a\n", "", "shares the columns sku.*store"),
        ("sku,aisle\n70,a\n", "", "has none of the values of sku"),
        (PRODUCTS, ":skew", "no column 'skew'"),
        (PRODUCTS, ":sku=code", "the source has no column 'code'"),
        ("sku,shelf\n7,a\n", "", "--item.*no column 'aisle'"),
    ],
)
def test_a_lookup_that_cannot_be_joined(text, keys, message):
    with pytest.raises(InputError, match=message):
        pipeline.rules(write("s.csv", SALES), **MINE, item="aisle", lookup=f"{write('p.csv', text)}{keys}")


def test_a_job_finds_and_watches_its_lookup(basketry):
    Path("job").mkdir()
    write("job/s.csv", SALES), write("job/p.csv", PRODUCTS)
    step = 'command = "affinities"\nsource = "s.csv"\nlookup = "p.csv:sku"\nbasket = "basket"\nitem = "aisle"'
    assert "3 items" in basketry("run", write("job/j.toml", f"[[step]]\n{step}"), "--deps", "j.d").out
    assert "job/p.csv" in Path("j.d").read_text()


def test_an_excluded_item_s_baskets_still_count():
    sales = pl.DataFrame(
        {"basket": [1, 1, 2, 3], "item": ["tea", "P", "P", "tea"], "name": ["Tea", "Postage", "Postage", "Tea"]}
    )
    options = MINE | {"item": "item", "label": "name"}
    result = pipeline.rules(sales, **options, exclude=["P", "bag"])
    assert result.items.select("item", "support").rows() == [("tea", 2 / 3)]
    assert result.runs["rows_without_item"].item() == 0
    assert result.notices == ["--exclude: there is no item 'bag'."]
    with pytest.raises(InputError, match="the label of the item 'P'"):
        pipeline.rules(sales, **options, exclude="postage")


def test_levels_choose_a_hierarchy_s_columns():
    options = MINE | {"item": "sku", "hierarchy": write("p.csv", PRODUCTS)}
    result = pipeline.rules(write("s.csv", SALES), **options, levels="Aisle")
    assert set(result.item_groups["item_group"]) == {"aisle=drinks", "aisle=spreads", "aisle=spirits"}
    with pytest.raises(InputError, match=r"--levels.*no column 'floor'"):
        pipeline.rules("s.csv", **options, levels="floor")


@pytest.mark.parametrize("as_text", [False, True])
def test_numbers_are_cut_into_bands_that_recommend_uses(as_text):
    rows = pl.DataFrame({"age": range(100)}).with_columns(
        few=pl.col("age") % 20,
        debt=pl.when(pl.col("age") < 70).then(0).when(pl.col("age") < 99).then(pl.col("age") + 0.5),
        code=pl.col("age").cast(pl.String).str.zfill(4),
        stage=pl.when(pl.col("age") < 25).then(pl.lit("young")).otherwise(pl.lit("old")),
    )
    source = write("t.csv", rows.write_csv(separator=";", decimal_comma=True)) if as_text else rows
    options = {
        "layout": "attributes",
        "min_count": 10,
        "consequent": ["stage=young", "stage=old"],
        "max_length": 2,
        "min_confidence": 0.9,
    }
    result = pipeline.rules(source, **options)
    actual = counts(result)
    assert [actual[f"age={span}"] for span in ("0..24", "25..49", "50..74", "75..99")] == [25] * 4
    assert (actual["debt=0"], actual["debt=75.5..98.5"], actual["few=3"], actual["code=0007"]) == (70, 24, 5, 1)
    assert (result.rules["adjusted_lift"] - result.rules["lift"]).abs().max() < 1e-12
    new = pl.DataFrame({"age": [-3.0, 24.5, 500.0]})
    assert result.recommend(new, layout="attributes").recommendations.sort("basket")["item"].to_list() == [
        "stage=young",
        "stage=old",
        "stage=old",
    ]
    assert result.recommend(items="age=3").recommendations["item"].to_list() == ["stage=young"]
    assert counts(pipeline.rules(source, **options, bands=0))["age=3"] == 1


@pytest.mark.parametrize("keys", ["shop,sku=store,product", " shop , sku = store , product "])
def test_a_key_of_several_columns(keys):
    write("s.csv", 'basket,store,product\n1,a,"b, c"\n1,a,d\n2,"a, b",c\n2,"a, b",\n')
    write("p.csv", 'shop,sku,aisle\na,"b, c",tea\na,d,jam\n"a, b",c,oil\n"a, b",,none\n')
    actual = pipeline.rules("s.csv", basket="basket", item="aisle", lookup=f"p.csv:{keys}")
    assert sorted(actual.items["item"]) == ["jam", "oil", "tea"]
    assert any("1 line had no store and product that p.csv knows" in each for each in actual.notices)
    with pytest.raises(pipeline.InputError, match="as many columns before the = as after"):
        pipeline.rules("s.csv", basket="basket", item="aisle", lookup="p.csv:shop,sku=store")


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        (PRODUCTS + "8,Marmalade,spreads,3\n", "", "has '8' on 2 rows"),
        ("code,aisle\n7,a\n", "", "shares no column"),
        ("sku,aisle\n70,a\n", "", "has none of the values of sku"),
        (PRODUCTS, ":sku=code", "the source has no column 'code'"),
    ],
)
def test_an_unused_lookup_is_still_checked(text, keys, message):
    with pytest.raises(InputError, match=message):
        pipeline.rules(write("s.csv", SALES), **MINE, item="sku", lookup=f"{write('p.csv', text)}{keys}")


@pytest.mark.parametrize(("item", "is_joined"), [("sku", False), ("aisle", True)])
def test_only_a_used_lookup_is_joined_and_neither_has_the_sales_copied(basketry, item, is_joined):
    pl.read_csv(write("s.csv", SALES)).write_parquet("s.parquet")
    options = ["--basket", "basket", "--item", item, "--amount", "qty", "--lookup", write("p.csv", PRODUCTS)]
    shown = basketry("rules", "s.parquet", *options, "--show-sql").err
    assert ("(sales key)" in shown, "Its columns are empty there" in shown) == (is_joined, is_joined)
    assert "VIEW _work.input" in shown


@pytest.mark.parametrize(
    ("keys", "options", "files_read"),
    [
        ("", {"item": "sku"}, 0),
        (":sku", {"item": "sku"}, 0),
        ("", {"item": "aisle"}, 2),
        (":sku", {"item": "sku", "where": "price < 15"}, 2),
        ("", {"item": "sku", "amount": "price"}, 2),
    ],
)
def test_only_a_change_to_a_used_lookup_has_every_file_read_again(keys, options, files_read):
    write("d/a.csv", SALES), write("d/b.csv", "basket,sku,store,qty\n4,7,n,1\n4,8,n,1\n")
    options = MINE | options | {"lookup": f"{write('p.csv', PRODUCTS)}{keys}"}
    night("d", **options)
    write("p.csv", PRODUCTS.replace("spreads,10", "drinks,30"))
    assert f"Read {files_read} of 2 files" in repr(night("d", **options))


def test_a_lookup_that_gives_only_a_later_one_s_key_is_used():
    write("d/a.csv", SALES), write("a.csv", "aisle,floor\ndrinks,up\nspreads,down\n")
    options = MINE | {"item": "floor", "lookup": [write("p.csv", PRODUCTS), "a.csv"]}
    assert counts(night("d", **options)) == {"up": 2, "down": 1}
    write("p.csv", PRODUCTS.replace("spreads", "drinks"))
    assert counts(night("d", **options)) == {"up": 2}
