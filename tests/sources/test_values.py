"""Returns, missing keys, long numbers, dates and time zones."""

import datetime
import json
from decimal import Decimal

import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

import pipeline
from pipeline import InputError
from tests.helpers import write
from tests.sources.helpers import baskets, counts, features, sheet

COLUMNS = {"basket": "basket", "item": "item"}
BIG = 2**53


def spending(source, **options):
    result = pipeline.customers(source, **{"customer": "c", "basket": "b", "date": "d", "amount": "m", **options})
    return {customer: rest for customer, *rest in result.customers.rows()}, result


def test_online_retail_needs_no_where(basketry, public):
    arguments = ["--basket", "InvoiceNo", "--item", "StockCode", "--label", "Description", "--min-confidence", "0.5"]
    said = basketry("rules", public / "online-retail", *arguments).out
    assert all(each in said for each in ("20,728 baskets", "775 rules", "10,624 returns left out"))
    assert pipeline.sql("SELECT rows_read, rows_returned, rows_skipped FROM runs").row(0) == (541_909, 10_624, 0)


@pytest.mark.parametrize("column", ["Quantity", "qty", "Lineitem quantity", "OrderQty", "QTY_SOLD", "units"])
@pytest.mark.parametrize("minus", ["-1", "(2)", "3-", "\u22120.5", '"-1,000"'])
def test_a_return_adds_no_item(column, minus):
    source = write("s.csv", f"basket,item,{column}\n1,tea,1\n1,jam,{minus}\n2,oil,{minus}\n3,bun,0\n3,egg,\n3,ham,-0\n")
    assert baskets(source) == {"1": ["tea"], "3": ["egg"]}


@pytest.mark.parametrize(
    ("options", "returned"),
    [
        ({}, 2),
        ({"returns": "keep"}, 0),
        ({"where": "item <> 'qty'"}, 2),
        ({"where": "QTY <> 0"}, 2),
        ({"where": "qty < 100"}, 2),
        ({"where": "qty <> 0", "returns": "drop"}, 2),
        ({"query": "FROM source"}, 2),
        ({"query": "SELECT basket, item FROM source"}, 2),
        ({"query": "SELECT basket, item, qty FROM source"}, 2),
        ({"query": "SELECT basket, item FROM source WHERE qty < 100"}, 2),
        ({"query": "SELECT basket, item, qty AS n FROM source"}, 2),
        ({"query": "SELECT basket, item FROM source", "returns": "keep"}, 0),
        ({"quantity": "units"}, 1),
        ({"amount": "qty", "by": "basket"}, 2),
    ],
)
def test_only_the_option_decides_about_returns(options, returned):
    rows = pl.DataFrame({"basket": [1, 1, 2], "item": ["tea", "jam", "oil"], "qty": [1, -1, -1], "units": [1, 1, -1]})
    options = options | ({"by": "units"} if "by" in options else {})
    result = pipeline.rules(rows, **COLUMNS, **options)
    assert result.runs.select("rows_read", "rows_returned", "rows_skipped").row(0) == (3, returned, 0)
    assert len(result.items) == 3 - returned


def test_returns_in_the_other_commands():
    rows = pl.DataFrame({"c": "a", "b": [1, 1, 2], "i": ["tea", "jam", "tea"], "d": "2024-01-01", "qty": [2, 1, -1]})
    assert spending(rows, amount="qty")[0] == {"a": [0, 1, 2]}
    assert spending(rows, amount="qty", returns="drop")[0] == {"a": [0, 1, 3]}
    result = pipeline.rules(rows, basket="b", item="i", amount="qty")
    assert result.rules["revenue"].to_list() == [3, 3]
    assert result.recommend(rows, basket="b", item="i").recommendations.is_empty()


def test_two_columns_that_could_be_the_quantity():
    text = "basket,item,order_qty,ship_qty\n1,tea,1,1\n"
    assert baskets(write("s.csv", text)) == {"1": ["tea"]}
    assert baskets(write("s.csv", text + "2,jam,-1,-1\n")) == {"1": ["tea"]}
    with pytest.raises(InputError, match=r"order_qty, ship_qty.*--quantity"):
        baskets(write("s.csv", text + "2,jam,1,0\n"))


@pytest.mark.parametrize("column", ["refunded_qty", "Stock Quantity", "On hand qty", "Lineitem fulfillable quantity"])
def test_the_quantity_of_something_else_tells_no_return(column):
    assert baskets(write("s.csv", f"basket,item,{column}\n1,tea,0\n1,jam,-1\n")) == {"1": ["jam", "tea"]}


@pytest.mark.parametrize("word", ["NA", "N/A", "#N/A", "NULL", "None", "nan", "\\N", " NA"])
def test_words_for_missing(word):
    source = write("s.csv", f"c,b,d,m\nann,1,2024-01-01,1\n{word},2,2024-01-01,5\nann,{word},2024-01-01,7\n")
    found, result = spending(source)
    assert (found, result.runs["rows_skipped"][0]) == ({"ann": [0, 1, 1]}, 2)
    assert counts(source, basket="b", item="c") == {"ann": 1, word.strip(): 1}
    assert word.strip() in pipeline.rules(source, basket="c,m", item="d", by="c").items["c"]
    assert word.strip() in pipeline.cluster(source, id="b", features="m", k=1).labels["id"]
    assert spending(source, null="")[0].keys() == {"ann", word.strip()}


def test_null_names_what_is_missing_everywhere():
    rows = pl.DataFrame({"basket": [1, 1, 0, 2], "item": ["NA", "?", "tea", "tea"], "x": [1, -999, 3, 5]})
    rows.write_csv("s.csv")
    for source in (rows, "s.csv"):
        assert baskets(source, null=["0", "?"]) == {"1": ["NA"], "2": ["tea"]}
        assert features(source, features="x", null="-999", missing="mean") == [[1], [3], [3], [5]]


SHOPIFY = "Name,Status,Email,item\n" + "".join(f"#{at},paid,a@b.c,tea\n#{at},,,jam\n" for at in range(3))


@pytest.mark.parametrize("options", [{"where": "Status = 'paid'"}, {"by": "Status"}])
def test_a_column_that_only_a_basket_s_first_line_has(options):
    source = write("s.csv", SHOPIFY)
    with pytest.raises(InputError, match=r"Status is filled on only one line.*--fill Status"):
        baskets(source, basket="Name", **options)
    assert list(baskets(source, basket="Name", fill="Status", **options).values()) == [["jam", "tea"]] * 3
    with pytest.raises(InputError, match="Status is filled"):
        baskets(write("s.csv", "Name,Status,item\n#1,paid,tea\n#1,,jam\n"), basket="Name", where="Status = 'paid'")


def test_a_key_that_only_a_basket_s_first_line_has():
    assert "fill it down" in repr(pipeline.rules(write("s.csv", "basket,item\n1,tea\n,jam\n"), **COLUMNS))


@pytest.mark.parametrize(
    "text",
    ['basket,item\n1,"tea\n1,jam\n2,oil\n2,Pizza 7"\n', 'basket,note,item\n1,"odd,tea\n2,7",jam\n'],
)
def test_a_stray_quote_that_a_later_one_closes(text):
    with pytest.raises(InputError, match="line 2: a quote"):
        baskets(write("s.csv", text))
    assert baskets(write("s.csv", 'basket,item\n1,"tea\ngreen, loose"\n')) == {"1": ["tea\ngreen, loose"]}


@pytest.mark.parametrize("others", [[], [1.0], [2**70]])
def test_long_keys_in_json(others):
    keys = [BIG, BIG + 1, *others]
    source = write("s.jsonl", "\n".join(json.dumps({"basket": key, "item": key}) for key in keys))
    assert baskets(source) == {str(int(key)): [str(int(key))] for key in keys}


def test_whole_numbers_from_unlike_files():
    pl.DataFrame({"basket": [BIG, BIG + 1], "item": [85123, 85123]}).write_parquet("a.parquet")
    pl.DataFrame({"basket": [1.0], "item": [85123.0]}).write_parquet("b.parquet")
    write("c.csv", "basket,item\n2.0,85123.0\n"), write("d.csv", "basket,item\n3,85123\n")
    for options in ({}, {"where": "basket > 0"}, {"query": "FROM source"}):
        assert baskets("*", **options) == {str(key): ["85123"] for key in (BIG, BIG + 1, 1, 2, 3)}
    assert baskets("*.parquet").keys() == {str(BIG), str(BIG + 1), "1"}


def test_keys_that_have_lost_digits_are_refused():
    wide = pa.array([Decimal(BIG), Decimal(BIG + 1)], pa.decimal256(76, 38))
    pq.write_table(pa.table({"basket": wide, "item": ["a", "b"]}), "s.parquet")
    floats = pl.DataFrame({"basket": [2.0**24], "item": "a"}, schema_overrides={"basket": pl.Float32})
    rounded = write("s.csv", "basket,item\n1,5.01235E+12\n")
    for source in ("s.parquet", floats, rounded, sheet([["basket", "item"], [float(BIG + 2), "a"]])):
        with pytest.raises(InputError, match="lost its last digits"):
            baskets(source)


def test_text_that_is_stored_as_bytes():
    pq.write_table(pa.table({"basket": [b"1", b"1"], "item": ["café".encode(), b"\xff"]}), "s.parquet")
    assert baskets("s.parquet") == {"1": ["\\xFF", "café"]}
    assert baskets("s.parquet", where="item LIKE '%é'") == {"1": ["café"]}


def dated(*cells, **options):
    source = write("d.csv", "c,b,d,m\n" + "".join(f"{at},{at},{cell},1\n" for at, cell in enumerate(cells)))
    return [recency for recency, _, _ in spending(source, **options)[0].values()]


def test_a_year_of_two_digits():
    with pytest.raises(InputError, match="--date-format %y-%m-%d"):
        dated("24-03-15", "24-03-16", "24-04-01")
    assert dated("24-03-15", "24-03-16", "24-04-01", date_format="%y-%m-%d") == [17, 16, 0]
    assert (
        dated("15/03/24", "01/04/24")
        == dated("15/03/24", "01/04/24", date_format="%d/%m/%Y", as_of="2024-04-01")
        == [17, 0]
    )


@pytest.mark.parametrize(("zone", "days"), [("UTC", 0), ("Asia/Tokyo", 0), ("America/New_York", 1), (None, 1)])
def test_an_instant_falls_on_the_calendar_of_the_time_zone(zone, days):
    from tests.helpers import process

    instant = datetime.datetime(2024, 3, 2, 1, tzinfo=datetime.UTC)
    pl.DataFrame({"c": 0, "b": 0, "d": instant, "m": 1}).write_parquet("d.parquet")
    pq.write_table(pq.read_table("d.parquet"), "old.parquet", use_deprecated_int96_timestamps=True)
    if zone:
        options = {"timezone": zone, "as_of": "2024-03-02"}
        assert dated("2024-03-02T01:00:00Z", "2024-03-01 17:00:00-08", "2024-03-02 01:00", **options) == [days, days, 0]
        assert [spending(each, **options)[0]["0"][0] for each in ("d.parquet", "old.parquet")] == [days, days]
        assert spending("d.parquet", **options)[1].runs["timezone"][0] == zone
    else:
        arguments = ["--customer", "c", "--basket", "b", "--date", "d", "--amount", "m", "--as-of", "2024-03-02"]
        process("customers", "d.parquet", *arguments, env={"TZ": "America/New_York"}, check=True)
        assert pipeline.sql("SELECT recency, timezone FROM customers, runs").row(0) == (days, "America/New_York")


def test_a_number_beside_german_dates_is_in_doubt():
    with pytest.raises(InputError, match=r"'1\.234'.*--decimal"):
        features(write("s.csv", "Datum\tx\n01.02.2024\t1.234\n13.02.2024\t950\n"), features="x")


@pytest.mark.parametrize(
    ("text", "amount", "total"),
    [
        ("Qte;Prix\n1,000;0,90\n2,000;1,25", "Qte * Prix", 3.4),
        ("Qte;Prix\n1,000;0,90\n2,000;1,25", "Qte", 3),
        ('Qte,Prix\n"1,000",0.90\n2,1.25', "Qte * Prix", 902.5),
    ],
)
def test_another_column_shows_the_decimal_mark(text, amount, total):
    first, *rest = text.splitlines()
    rows = [f"c,b,d,{first}", *(f"a,1,2024-01-01,{line}" for line in rest)]
    source = write("s.csv", "".join(row.replace(",", first[3], 3) + "\n" for row in rows))
    assert spending(source, amount=amount)[0]["a"][2] == total


@pytest.mark.parametrize("scale", ["zscore", "minmax", "log"])
def test_a_feature_that_differs_only_by_rounding_is_constant(scale):
    rows = pl.DataFrame(
        {"x": [1, 2, 1, 50, 60, 55], "y": [0.3, 0.1 + 0.2] * 3, "z": [1e12 + at / 100 for at in range(6)]}
    )
    result = pipeline.cluster(rows, features="x,y", k=2, scale=scale)
    assert result.labels["cluster"].to_list() == [1, 1, 1, 2, 2, 2]
    assert result.notices == ["The same in every row, and so scaled to 0: y."]
    assert scale == "log" or pipeline.cluster(rows, features="z", k=2, scale=scale).scaling["scale"][0] > 0


def test_an_id_is_no_feature():
    rows = pl.DataFrame({"ID#": [1, 2, 3], "Affluence Index": [5, 9, 20], "store_id": [1, 1, 2]})
    result = pipeline.cluster(rows, k=2)
    assert result.scaling["feature"].to_list() == ["Affluence Index", "store_id"]
    assert [notice.split()[0] for notice in result.notices] == ["ID#", "store_id"]


@pytest.mark.parametrize("feature", ["ΚΟΣΤΟΣ", "İndirim", "Straße"])
def test_features_in_any_alphabet(feature):
    rows = pl.DataFrame({feature: [1, 2, 9]})
    assert pipeline.cluster(rows, k=2).assign(rows).assignments["cluster"].to_list() == [1, 1, 2]


def test_columns_that_only_pandas_has():
    rows = pd.DataFrame({"basket": [1, 1], "item": ["a", "b"], "month": pd.Period("2024-01"), "z": 1j})
    rows["band"] = pd.cut(rows["basket"], [0, 5])
    assert baskets(rows) == baskets(rows, query="FROM source") == {"1": ["a", "b"]}
    assert pipeline.rules(rows, **COLUMNS, by="month,band").items.row(0)[:2] == ("2024-01", "(0, 5]")


def test_a_pivot_in_a_query():
    source = write("s.csv", "id,department,x\na,food,1\na,toys,2\nb,food,3\nb,toys,4\nb,toys,1\n")
    found = features(source, query="PIVOT source ON department USING sum(x) GROUP BY id", id="id")
    assert sorted(found) == [[1, 2], [3, 5]]


@pytest.mark.parametrize("options", [{}, {"query": "FROM source WHERE price < 9"}])
def test_a_condition_may_select_from_the_source(options):
    rows = pl.DataFrame({"basket": [1, 1, 2], "item": ["a", "b", "a"], "price": [1, 5, 1]})
    rows.write_csv("s.csv")
    for source in ("s.csv", rows.to_arrow().to_reader()):
        found = baskets(source, where="basket IN (SELECT basket FROM source WHERE price > 2)", **options)
        assert found == {"1": ["a", "b"]}


def test_wide_whole_numbers_are_exported_exactly(basketry):
    query = (
        f"SELECT {2**100}::HUGEINT AS a, {2**127 - 1}::HUGEINT AS b, [sum({BIG + 1})] AS c, 0.1234567890123456789 AS d"
    )
    basketry("sql", query, "--output", "o.parquet")
    assert list(pq.read_table("o.parquet").to_pylist()[0].values())[:3] == [2**100, str(2**127 - 1), [BIG + 1]]
    assert json.loads(basketry("sql", query, "--format", "json").out)[0]["d"] == "0.1234567890123456789"


@pytest.mark.parametrize("kind", ["csv", "parquet"])
def test_the_manual_s_recipe_for_a_hierarchy(basketry, kind):
    write("s.csv", "basket,item,size\n1,1.10,+Size\n1,1.1,=M\n")
    basketry("sql", "SELECT DISTINCT item, size FROM read_csv('s.csv', all_varchar = true)", "--output", f"h.{kind}")
    result = pipeline.rules("s.csv", **COLUMNS, hierarchy=f"h.{kind}")
    assert set(result.item_groups.rows()) == {("1.10", "size=+Size"), ("1.1", "size==M")}
    with pytest.raises(InputError, match=r"'1\.1' where the sales have '1\.10'"):
        baskets(write("s.csv", "basket,item\n1,1.10\n"), hierarchy=write("h.csv", "item,size\n1.1,M\n"))
