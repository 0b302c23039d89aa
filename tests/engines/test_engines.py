"""One test body over every engine, with identical rows required."""

import gc
import random
import re
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline import InputError
from tests.helpers import SALES, needs, process, write
from tests.mining import oracle
from tests.sequencing import shops
from tests.servers import HAS_SPARK

# One worker takes them all, so that they share a session.
pytestmark = pytest.mark.xdist_group("spark")
COLUMNS = {"basket": "basket", "item": "item"}


TABLES = {
    "rules": ("items", "itemsets", "rules", "highlights", "families"),
    "affinities": ("pairs", "highlights", "families", "neighbours", "_weights"),
    "customers": ("customers",),
    "segment": ("customers", "segments", "members", "profiles"),
    "forecast": ("forecasts", "forecast_trials", "cohorts"),
    "sequences": ("sequences", "next_purchases", "repurchases"),
}
SHOP = {"basket": "basket", "item": "product_id", "label": "product"}


def on_both(source, spark_source=None, command="rules", **options):
    local = getattr(pipeline, command)(source, **options)
    remote = getattr(pipeline, command)(source if spark_source is None else spark_source, engine="spark", **options)
    for table in TABLES[command]:
        ours, theirs = (each.sql(f"FROM {table} ORDER BY ALL") for each in (remote, local))
        assert_frame_equal(ours, theirs, check_exact=True)
    counts = ["rows_read", "rows_skipped", "rows_without_item", "rows_returned"]
    assert_frame_equal(remote.runs[counts], local.runs[counts])
    assert remote.notices == local.notices
    (said, timed), (expected, _) = (re.subn(r", in [\d.]+ s\.", "", repr(each)) for each in (remote, local))
    assert (said, timed) == (expected, 1)
    return remote


@pytest.fixture
def shop():
    """The sample as Parquet, with its products in a table of their own."""
    sales = pl.read_csv(SALES, try_parse_dates=True)
    sales.drop("category").write_parquet("sales.parquet")
    products = sales["product_id", "category"].unique("product_id").sort("product_id")
    products.with_columns(aisle=pl.col("category").str.len_chars().cast(pl.UInt8))[1:].write_parquet("products.parquet")
    return "sales.parquet"


def test_top_rules_of_groups_with_money_and_customers(session):
    options = {"amount": "round(quantity * price, 1)", "customer": "customer", "date": "date", "window": "9 months"}
    result = on_both(SALES, **SHOP, **options, by="store", top=8, max_length=3)
    assert result.rules["revenue"].min() > 0 and result.runs["rows_returned"][0] and len(result.highlights)


def test_targets_a_hierarchy_and_a_lookup(session, shop):
    item = pipeline.rules(shop, **SHOP, max_length=2).highlights["consequent"][0][0]
    options = {"hierarchy": "products.parquet", "levels": "category", "lookup": "products.parquet", "consequent": item}
    result = on_both(shop, **SHOP, **options, where="aisle <> 4", amount="quantity * price", max_length=3)
    assert any("category=" in rule for rule in result.rules["rule"])


def test_affinities(session, shop):
    options = {"lookup": "products.parquet", "across": "category", "amount": "price", "customer": "customer"}
    assert len(on_both(shop, command="affinities", **SHOP, **options, date="date", store="store").highlights)


def test_customers_and_segments(session, shop):
    options = {"basket": "basket", "customer": "customer", "date": "date", "amount": "quantity * price"}
    assert len(on_both(SALES, command="customers", **options, as_of="2025-06-30").customers) > 100
    assert (
        len(on_both(shop, command="segment", **options, lookup="products.parquet", mix="category", k=3).segments) == 3
    )


def test_sequences_in_groups_with_a_gap_and_a_span(session):
    lines = pl.concat([shops.simulate(0, customers=500, items=12), shops.planted(1, "printer", "ink", followers=90)])
    # One store has no name. No history needs a second word, which would only repeat each statement.
    stores = pl.when(pl.col("customer") % 9 > 0).then(pl.lit("north"))
    lines.filter(pl.col("day").n_unique().over("customer") < 60).with_columns(store=stores).write_parquet("s.parquet")
    options = {"customer": "customer", "date": "day", "item": "item", "by": "store", "max_span": "40 days"}
    result = on_both("s.parquet", command="sequences", **options, max_length=3)
    assert result.sequences["length"].max() == 3
    assert "ink" in result.next_purchases["next_item"]


def test_a_forecast(session):
    options = {"item": "product", "customer": "customer", "date": "date", "amount": "quantity * price"}
    assert on_both(SALES, command="forecast", **options).forecasts["stopped"].list.len().sum()


def test_every_role_with_a_label_and_a_lookup_of_several_columns(session, shop):
    pl.read_parquet(shop).select("product_id", "store").unique().with_columns(
        shelf=pl.col("store").str.head(1)
    ).write_csv("shelves.csv")
    options = {
        "basket": "basket",
        "item": "product_id",
        "label": "shelf,product",
        "customer": "customer",
        "date": "date",
    }
    options |= {"store": "store", "amount": "price", "lookup": "shelves.csv:product_id,store"}
    assert on_both(shop, **options, max_length=2).items["label"].str.contains("^[HOS] ").all()
    assert len(on_both(shop, command="customers", **options).customers) > 100


def test_a_cluster_s_checkpoint_folder_is_used(session, tmp_path):
    context = session.sparkContext
    context.setCheckpointDir(str(tmp_path / "kept"))
    try:
        on_both(write("s.csv", "basket,item\n1,tea\n1,jam\n"), **COLUMNS)
    finally:
        context._jsc.sc().setCheckpointDir(None)
    assert list(tmp_path.glob("kept/*/rdd-*"))


def test_other_threads_leave_the_program_s_session_as_it_was(session, tmp_path):
    def mine(zone):
        return pipeline.rules(source, **COLUMNS, engine="spark", timezone=zone, max_length=2).rules["rule"].to_list()

    def settings():
        return {row.key: row.value for row in session.sql("SET -v").collect()}

    source, context = write("s.csv", "basket,item\n1,tea\n1,jam\n"), session.sparkContext
    context.setCheckpointDir(str(tmp_path / "kept"))
    try:
        kept, before = session.range(5).checkpoint(), settings()
        with ThreadPoolExecutor(2) as threads:
            found = list(threads.map(mine, ["Asia/Tokyo", "America/Lima"]))
        assert found == [["{jam} -> {tea}", "{tea} -> {jam}"]] * 2
        assert kept.count() == 5 and settings() == before
    finally:
        context._jsc.sc().setCheckpointDir(None)


def test_a_program_s_bare_context_is_not_stopped():
    needs(HAS_SPARK, 'Java, and PySpark from pip install ".[spark]"')
    script = """if True:
        import pipeline, pyspark
        settings = {"spark.ui.enabled": "false", "spark.driver.host": "127.0.0.1", "spark.sql.shuffle.partitions": "1"}
        context = pyspark.SparkContext("local[1]", conf=pyspark.SparkConf().setAll(settings.items()))
        try:
            pipeline.rules(table="absent", basket="basket", item="item", engine="spark")
        except pipeline.InputError:
            print(pyspark.sql.SparkSession(context).range(3).count())
    """
    finished = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True, timeout=300)
    assert finished.stdout == "3\n", finished.stderr


def test_levels_and_rules(session, monkeypatch):
    """Over 512 baskets to an item, and over 1,021 frequent items, so that every kind of statement runs."""
    rng = random.Random(0)
    baskets = [[*(item for item in "abcde" if rng.random() < 0.6), *[f"rare {at // 3}"] * 2] for at in range(3300)]
    rows = [(at, item) for at, basket in enumerate(baskets) for item in basket]
    pl.DataFrame(rows, ["basket", "item"], orient="row").write_parquet("s [1].parquet")
    kind, held = type(session.range(1)), []
    checkpoint = kind.localCheckpoint

    def watched(*arguments, **options):
        held.append(weakref.ref(frame := checkpoint(*arguments, **options)))
        return frame

    monkeypatch.setattr(kind, "localCheckpoint", watched)
    result = on_both("s [1].parquet", **COLUMNS, min_count=3, min_confidence=0.35, min_lift=1, max_consequent=2)
    assert {tuple(items): count for items, count in result.itemsets.select("items", "count").rows()} == oracle.itemsets(
        baskets, 3
    )
    assert not session.catalog.listTables()
    # Nothing of ours refers to the checkpoints any more, so Spark's cleaner can free them.
    gc.collect()
    assert held and not any(each() for each in held)


def test_an_excluded_item(session):
    write("s.csv", "basket,item\n1,tea\n1,jam\n1,bag\n2,bag\n")
    assert on_both("s.csv", **COLUMNS, exclude="bag").rules["support"].to_list() == [0.5, 0.5]


def test_text_groups_labels_and_where(session):
    rows = [
        "n,1,1.0, the\u0301\u00a0,Tea,1,2024-01-02",
        'n,1,1,007,"Two\nlines, ""q""","1,000.5",2024-01-02',
        "n,1,2,thé,Chai,$2,2024-01-02",
        "n,1,2,7,Tea,1,2024-01-02",
        "n,1,2,THÉ,,1,2024-01-02",
        ",2,e\u0301,NA,,1,2024-01-02",
        ",2,é,12E3,\\n,1,2024-01-02T09:00:00Z",
        ",,,,,,",
        ",2,,NA,,1,2024-01-02",
        "s,2,3,,,1,2024-01-02",
        "s,2,3,😀,\uff5e,1,2024-01-02",
        "s,2,3,\uff5e,,1,2024-01-02",
        "s,2,3,returned,,-1,2024-01-02",
        "s,2,3,early,,1,2023-01-02",
    ]
    source = write("s.csv", "\ufeff" + "\n".join(["Store,till,no, Item ,name,qty,day", *rows]) + "\n")
    options = {"basket": "till,no", "item": "item", "label": "name", "by": "store", "min_count": 1}
    result = on_both(source, **options, where="QTY > 0 AND day >= '2024-01-01' AND name IS DISTINCT FROM 'it''s'")
    assert set(result.items["item"]) == {"thé", "THÉ", "007", "7", "NA", "12E3", "😀", "\uff5e"}
    assert "4 baskets" in repr(result)
    assert "Tea" in result.report().read_text()


def test_a_dataframe_and_a_catalog_table(session):
    rows = pl.DataFrame({"basket": [1.0, 1.0, 2.0, None], "item": [7, 8, 7, 9], "month": [1, 1, 1, 2]})
    frame = session.createDataFrame(rows.rows(), "basket double, item int, month long")
    on_both(rows, frame, **COLUMNS, by="month", min_count=1, max_length=2)
    frame.createOrReplaceTempView("items")
    pipeline.rules([["stale"]], layout="list", db="r.duckdb")
    result = pipeline.rules(table="items", engine="spark", **COLUMNS, min_confidence=1, min_lift=2, db="r.duckdb")
    assert "highest lift of a confident rule is 1." in repr(result)
    assert not hasattr(result, "transactions")
    assert session.catalog.dropTempView("items")
    with pytest.raises(InputError, match=r"no table items.*hive-site.xml"):
        pipeline.rules(table="items", engine="spark", **COLUMNS)
    with pytest.raises(pipeline.BasketryError, match="hadoop-aws"):
        pipeline.rules("s3a://shop/sales", engine="spark", **COLUMNS)


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"basket,item\n1,th\xe9\n" + b"1,tea\n" * 9, {}, "not UTF-8"),
        (b"basket,item\n" + b"1,tea\n" * 9000 + b"1,th\xe9\n", {}, "not UTF-8"),
        ("basket,item,qty\n1,tea,1\n2,jam,1,extra\n", {}, "line 3: 4 cells"),
        ("basket,item,qty\n1,tea,1\n2,ja", {}, "cut off"),
        ('basket,item\n1,"tea\n2,jam\n3,oil\n4,7"\n', {}, "line 2: a quote"),
        ("basket,item\n1,tea\n", {"where": "qty > 0"}, "--where.*qty"),
        ("basket,item\n" + "".join(f"1,{at}\n" for at in range(60)), {}, "--max-itemsets"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_faults_are_named(session, content, options, message):
    with pytest.raises(InputError, match=message):
        pipeline.rules(write("s.csv", content), **COLUMNS, engine="spark", **options)
    assert not session.catalog.listTables()


def test_the_command_starts_and_stops_a_session_of_its_own():
    needs(HAS_SPARK, 'Java, and PySpark from pip install ".[spark]"')
    write("s.csv", "basket,item\n1,tea\n1,jam\n")
    finished = process("rules", "s.csv", "--basket", "basket", "--item", "item", "--engine", "spark", "--threads", "1")
    assert "3 itemsets, 2 rules" in finished.stdout, finished.stderr
    assert all(re.match(r"\d{4}-\d\d-\d\d ", line) for line in finished.stderr.splitlines())
    assert sorted(path.name for path in write("s.csv", "").parent.iterdir()) == ["basketry.duckdb", "s.csv"]


@pytest.mark.parametrize(("option", "value"), [("query", "FROM source"), ("layout", "list")])
def test_what_spark_lacks_is_refused_by_name(option, value):
    with pytest.raises(InputError, match=f"--{option}.*--engine spark"):
        pipeline.rules("never read.csv", **COLUMNS, engine="spark", **{option: value})


def test_without_the_extra_the_message_gives_the_command(monkeypatch):
    monkeypatch.setitem(sys.modules, "pyspark.sql", None)
    with pytest.raises(InputError, match=r'pip install ".\[spark\]"'):
        pipeline.rules(write("s.csv", "basket,item\n"), **COLUMNS, engine="spark")
