"""`sequences` beside seq2pat, rusket and SPMF, whose sequences and counts must be the same as its own."""

import sys
from functools import partial

import duckdb
import polars as pl

import pipeline
from tests.benchmarks import datasets, jobs, sequence_peers
from tests.benchmarks.measure import BASKETRY, BUILD, TIMEOUT, clear, race, ratios
from tests.benchmarks.mining import DB, miners
from tests.sequencing import oracle, shops

HEADER = ("Workload", "Sequences", "basketry", "Beside it", "Time", "Memory")
THEIRS = BUILD / "peer_sequences.parquet"
ROLES = ("--customer", "customer", "--date", "time")
# The longest that --max-length allows, for a peer that has no such limit.
ANY_LENGTH = 50


def lines_of(shop):
    """(customer, time, item, amount), without returns."""
    if shop == "Ta-Feng":
        return f"SELECT customer, date AS time, item, amount FROM '{datasets.public('ta_feng.parquet')}'"
    if shop == "Online Retail":
        files = f"read_csv('{datasets.public('online-retail')}/*.csv.gz', all_varchar = true)"
        return f"""SELECT CustomerID AS customer, InvoiceDate[:10] AS time, StockCode AS item, UnitPrice AS amount
            FROM {files} WHERE CustomerID <> '' AND Quantity::INT > 0"""
    sales = datasets.journey_sales(24) if shop == "CJ x 24" else datasets.journey_with_roles()
    return f"""SELECT customer, time, product_type AS item, amount FROM '{sales}' JOIN '{datasets.products()}'
        ON product_id = item WHERE quantity > 0 AND product_type IS NOT NULL"""


def events(shop, one_a_day):
    """Each customer's items of each day, or the dearest alone, which is all that rusket can take. Items are numbers."""

    def query():
        lines = f"SELECT * REPLACE (CAST(time AS DATE) AS time) FROM ({lines_of(shop)})"
        if one_a_day:
            lines = f"SELECT customer, time, arg_max(item, (amount, item)) AS item FROM ({lines}) GROUP BY ALL"
        return f"""SELECT CAST(customer AS BIGINT) AS customer, time, time - DATE '2000-01-01' AS day,
                dense_rank() OVER (ORDER BY item) AS item
            FROM (SELECT DISTINCT customer, time, item FROM ({lines})) ORDER BY time, customer, item"""

    return datasets.built(f"{shop.lower().replace(' ', '_')}_events{'_one_a_day' * one_a_day}.parquet", query)


def count_if_the_same(peer):
    """seq2pat finds only sequences of several steps, with one item in each."""
    is_shared = "length > 1 AND length = len(steps)" if peer == "seq2pat" else "true"
    ours = f"SELECT [list_sort(step::BIGINT[]) FOR step IN steps], count FROM sequences WHERE {is_shared}"
    theirs = f"SELECT [list_sort(step::BIGINT[]) FOR step IN steps], count FROM '{THEIRS}'"
    with duckdb.connect(DB, read_only=True) as db:
        differences = db.sql(f"({ours} EXCEPT ALL {theirs}) UNION ALL ({theirs} EXCEPT ALL {ours}) LIMIT 5").fetchall()
        assert not differences, differences
    return count_sequences()


def count_sequences():
    with duckdb.connect(DB, read_only=True) as db:
        return f"{db.sql('SELECT count(*) FROM sequences').fetchall()[0][0]:,}"


def beside(peer, shop, min_count, *, max_length=0, gap=0, span=0, one_a_day=False):
    source = events(shop, one_a_day)
    limits = ["--max-gap", f"{gap} days" if gap else "none", "--max-span", f"{span} days" if span else "none"]
    sizes = ["--min-count", min_count, "--max-length", max_length or ANY_LENGTH]
    commands = {
        "basketry": [*BASKETRY, "sequences", source, *ROLES, "--item", "item", *limits, *sizes, "--db", DB],
        peer: [sys.executable, "-m", sequence_peers.__name__, peer, source, THEIRS, min_count, max_length, gap, span],
    }
    ours, theirs = race(commands, before=clear(DB), timeout=TIMEOUT).values()
    found = "" if ours.failure or theirs.failure else count_if_the_same(peer)
    return [found, ours, f"{theirs} ({peer})", *ratios(ours, theirs)]


def by_type(sales):
    lookup = ["--lookup", f"{datasets.products()}:product_id=item", "--item", "product_type"]
    return [*BASKETRY, "sequences", sales, "--basket", "basket", *ROLES, *lookup, "--db", DB]


def with_defaults():
    sales = datasets.journey_sales(24)
    peers = miners(datasets.ready_for_peers(sales, "item"), jobs.SUPPORTS["item"], "0.3")
    costs, fastest = jobs.race_all({"basketry": by_type(sales)}, peers)
    return ["", *jobs.beside(costs, "basketry", fastest)[1:], ""]


def alone(dataset):
    """With the defaults, where no peer has such a search."""
    command = [*BASKETRY, "sequences", dataset(), *ROLES, "--item", "item", "--db", DB]
    (cost,) = race({"basketry": command}, before=clear(DB)).values()
    return [count_sequences(), cost, "", "", ""]


def ten_times_the_customers():
    sales = datasets.journey_sales(24)
    tenth = datasets.built("cj_x24_tenth.parquet", lambda: f"FROM '{sales}' WHERE hash(customer) % 10 = 0")
    whole, part = race({"whole": by_type(sales), "tenth": by_type(tenth)}, before=lambda _: DB.unlink(True)).values()
    return ["", whole, f"{part} (a tenth of them)", *ratios(whole, part)]


def on_chance_alone(lines_of_run):
    """In how many of 20 runs any pair is listed, and any order is proven."""
    tables = [pipeline.sequences(lines_of_run(seed), max_length=1, **oracle.ROLES).next_purchases for seed in range(20)]
    with_pairs, with_orders = sum(map(bool, map(len, tables))), sum("proven" in each["ordering"] for each in tables)
    return [{"Result": f"of 20 runs, {with_pairs} list a pair, and {with_orders} prove an order"}]


def shuffled(shop, seed):
    return shops.shuffled(pl.read_parquet(events(shop, False)).select("customer", "item", day="time"), seed)


WORKLOADS = {
    "sequences-gap-ta-feng": partial(beside, "seq2pat", "Ta-Feng", 60, gap=30),
    "sequences-gap-retail": partial(beside, "seq2pat", "Online Retail", 120, gap=30),
    "sequences-span-ta-feng": partial(beside, "seq2pat", "Ta-Feng", 30, gap=14, span=21),
    "sequences-span-cj": partial(beside, "seq2pat", "CJ", 1400, gap=14, span=21),
    "sequences-gap-cj-x24": partial(beside, "seq2pat", "CJ x 24", 1800, gap=30, span=60, one_a_day=True),
    "sequences-pairs-cj-x24": partial(beside, "rusket", "CJ x 24", 10, max_length=2, one_a_day=True),
    "sequences-triples-cj-x24": partial(beside, "rusket", "CJ x 24", 300, max_length=3, one_a_day=True),
    "sequences-few-cj-x24": partial(beside, "rusket", "CJ x 24", 6000, max_length=3, one_a_day=True),
    "sequences-long-cj-x24": partial(beside, "rusket", "CJ x 24", 1200, max_length=10, one_a_day=True),
    "sequences-steps-ta-feng": partial(beside, "cm_spade", "Ta-Feng", 60),
    "sequences-steps-retail": partial(beside, "cm_spade", "Online Retail", 90),
    "sequences-cj": partial(alone, datasets.journey_with_roles),
    "sequences-retail": partial(alone, partial(events, "Online Retail", False)),
    "sequences-ta-feng": partial(alone, partial(events, "Ta-Feng", False)),
    "sequences-defaults": with_defaults,
    "sequences-growth": ten_times_the_customers,
    "sequences-seasons": partial(on_chance_alone, partial(shops.simulate, customers=20_000, items=300)),
    "sequences-tastes": partial(on_chance_alone, partial(shops.simulate, customers=20_000, items=300, tastes=10)),
    "sequences-shuffled-cj": partial(on_chance_alone, partial(shuffled, "CJ")),
    "sequences-shuffled-retail": partial(on_chance_alone, partial(shuffled, "Online Retail")),
    "sequences-shuffled-ta-feng": partial(on_chance_alone, partial(shuffled, "Ta-Feng")),
}
