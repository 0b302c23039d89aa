"""A command gives the same rows from the loaded sales as from their source."""

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import pipeline
from pipeline.commands import load
from tests.helpers import SALES, tuned
from tests.nights.comparing import IN_ARRAYS

DB = "basketry.duckdb"
TABLES = {
    "rules": ("items", "transactions", "itemsets", "rules", "highlights"),
    "affinities": ("pairs", "highlights", "neighbours", "_weights"),
    "customers": ("customers",),
    "segment": ("members", "segments", "profiles"),
    "offers": ("offers",),
    "evaluate": ("evaluation",),
}
RUN = (
    "SELECT rows_read, rows_skipped, rows_without_item, rows_returned, last_day FROM runs ORDER BY run_id DESC LIMIT 1"
)
ROLES = {
    **{"basket": "Receipt,Till", "item": "SKU", "label": "Brand,product", "category": "Aisle", "customer": "Card"},
    **{"date": "Sold at", "store": "Shop", "amount": "Qty * price"},
}
# Each case: a command, its options for the loaded sales, and those for the source where they differ.
CASES = {
    "rules": ("rules", {"max_length": 3}, {}),
    "by category": ("rules", {"item": "category"}, {"item": "Aisle", "label": "none"}),
    "by a kept column": ("rules", {"by": "channel", "top": 20, "returns": "keep"}, {}),
    "by a store's region": ("rules", {"by": "region", "max_length": 2, "amount": "none"}, {}),
    "where": (
        "rules",
        {"where": "date >= '2025-03-01' AND price > 1", "top": 20},
        {"where": "\"Sold at\" >= '2025-03-01' AND price > 1"},
    ),
    "another basket": ("rules", {"basket": "customer", "top": 20, "store": "none"}, {"basket": "Card"}),
    "another amount": ("rules", {"amount": "quantity * price * 2", "max_length": 2}, {"amount": "Qty * price * 2"}),
    "pasted roles": ("rules", {**ROLES, "window": "8 weeks", "max_length": 2}, {}),
    "incremental": ("rules", {"incremental": True, "max_length": 3, "exclude": "P705"}, {}),
    "affinities": ("affinities", {}, {}),
    "across": ("affinities", {"across": "Brand", "min_count": 5}, {}),
    "customers": ("customers", {"as_of": "2025-05-01"}, {}),
    "without returns": ("customers", {"returns": "drop"}, {}),
    "mix": ("segment", {"mix": "category", "k": 3}, {"mix": "Aisle"}),
    "offers": ("offers", {"repeats": True}, {}),
    "evaluate offers": ("evaluate", {}, {}),
    "evaluate baskets": ("evaluate", {"customer": "none"}, {}),
}


def export(ending):
    """The sample as an untidy export: a key of two columns, unsigned refunds, gaps, and products kept apart."""
    at = pl.int_range(pl.len())
    sales = pl.read_csv(SALES, try_parse_dates=True).head(6000)
    lines = sales.select(
        Receipt=pl.when(at % 211 > 0).then(pl.col("basket") // 2),
        Till=pl.col("basket") % 2,
        SKU=pl.when(at % 199 > 0).then("product_id"),
        Card="customer",
        Shop="store",
        Qty=pl.when(at % 37 == 0).then(-1).when(at % 101 == 0).then(0).otherwise("quantity"),
        price=pl.when(at % 74 == 0).then(-pl.col("price")).when(at % 307 > 0).then("price"),
        channel=pl.col("basket") % 3,
        **{"Sold at": pl.col("date").dt.combine(pl.time(9 + pl.col("basket") % 9))},
    )
    getattr(lines, f"write_{ending}")(f"sales.{ending}")
    products = sales.unique("product_id").select(
        "product_id", "product", Aisle="category", Brand=pl.col("product").str.head(1)
    )
    getattr(products, f"write_{ending}")(f"products.{ending}")
    pl.DataFrame({"Shop": ["Harbour", "Station"], "region": ["coast", "inland"]}).write_csv("shops.csv")
    return f"sales.{ending}", {"lookup": [f"products.{ending}:product_id=SKU", "shops.csv"], **ROLES}


@pytest.mark.parametrize(("case", "ending"), [(case, ["csv", "parquet"][at % 2]) for at, case in enumerate(CASES)])
def test_the_loaded_sales_give_the_rows_of_their_source(case, ending):
    (command, own, named), (source, roles) = CASES[case], export(ending)
    blocks = {**IN_ARRAYS, "lines_in_a_block": 500} if ending == "parquet" else {}
    tuned(source, blocks, load, **roles, keep="channel,price", db=DB)
    ours = getattr(pipeline, command)(**own)
    theirs = getattr(pipeline, command)(source, **{**roles, **own, **named}, db="other.duckdb")
    for query in [*(f"FROM {table} ORDER BY ALL" for table in TABLES[command]), RUN]:
        assert_frame_equal(ours.sql(query), theirs.sql(query), rel_tol=1e-12, abs_tol=0)
    assert len(ours.sql(f"FROM {TABLES[command][0]}"))


def test_by_store_is_called_store():
    source, roles = export("csv")
    ours = pipeline.load(source, **roles).rules(by="store", top=5, name="stores").rules
    assert_frame_equal(ours, pipeline.rules(source, **roles, by="Shop", top=5).rules.rename({"Shop": "store"}))


def test_recommend_and_assign_take_the_loaded_sales_too():
    source, roles = export("parquet")
    pipeline.load(source, **roles, db=DB), pipeline.affinities(), pipeline.segment(mix="category", k=3)
    suggested = pipeline.recommend().recommendations.sort("basket", "rank")
    assert_frame_equal(suggested, pipeline.recommend(source, **roles).recommendations.sort("basket", "rank"))
    labels = pipeline.sql("SELECT id, cluster FROM labels ORDER BY id")
    for given in (None, source):  # The source has its own names for the columns, and needs its lookup tables.
        assert_frame_equal(pipeline.assign(given).assignments.select("id", "cluster").sort("id"), labels)


@pytest.mark.parametrize("command", [*TABLES, "recommend"])
def test_every_sales_command_accepts_every_role(basketry, command):
    roles = ["--basket", "basket", "--item", "product_id", "--label", "product,category", "--category", "category"]
    roles += ["--customer", "customer", "--date", "date", "--store", "store", "--quantity", "quantity"]
    roles += ["--amount", "quantity * price", "--where", "basket < 10900"]
    if command == "recommend":
        basketry("affinities", SALES, *roles)
    assert " baskets, " in basketry(command, SALES, *roles).out.splitlines()[0]
