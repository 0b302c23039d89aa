"""Whether highlights hold on later sales, and what findings and segments cost."""

import math
from collections import defaultdict

import duckdb
import polars as pl
from scipy.stats import poisson

import pipeline
from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, once
from tests.benchmarks.mining import DB, rules_command
from tests.benchmarks.operations import count, fresh
from tests.findings.shops import chance

HEADER = ("Workload", "Result")


def held(lines, **commands):
    """Learn on the earlier half of the baskets. A highlight holds if the later half alone shows it, at 5% one-sided."""
    baskets = lines.group_by("basket").agg(pl.col("item").unique(), pl.col("moment").min()).sort("moment", "basket")
    earlier, later = (
        baskets[: len(baskets) // 2],
        [set(each) for each in baskets["item"][len(baskets) // 2 :].to_list()],
    )
    model, holders = chance(later), defaultdict(set)
    for at, basket in enumerate(later):
        for item in basket:
            holders[item].add(at)

    def met(items):
        return len(set.intersection(*(holders[each] for each in items)))

    def holds(left, right):
        if not met(left + right):
            return False
        expected = model(left + right) * math.prod(met(side) / model(side) for side in (left, right))
        return poisson.sf(met(left + right) - 1, expected) < 0.05

    results = []
    for command, options in commands.items():
        mined = getattr(pipeline, command)(earlier.explode("item"), basket="basket", item="item", quiet=True, **options)
        sides = mined.highlights.select("antecedent", "consequent").rows()
        results.append(f"`{command}`: {sum(holds(*each) for each in sides)} of {len(sides)}")
    return ["; ".join(results)]


def hold_retail():
    files = f"read_csv('{datasets.public('online-retail')}/*.csv.gz', all_varchar = true)"
    query = f"SELECT InvoiceNo AS basket, StockCode AS item, InvoiceDate AS moment FROM {files} WHERE Quantity::INT > 0"
    return held(duckdb.sql(query).pl(), rules={}, affinities={})


def hold_journey(item, support):
    lines = pl.read_parquet(datasets.journey(item, "transaction_timestamp")).rename({"transaction_timestamp": "moment"})
    lines = lines.with_columns(pl.col("item").cast(pl.String).str.strip_chars())
    return held(lines, rules={"min_support": support}, affinities={})


def affinities(source, support):
    command = [*BASKETRY, "affinities", source, "--basket", "basket", "--item", "item", "--db", DB]
    (rules,) = fresh({"rules": rules_command(source, support)}, repeats=1)
    least = math.ceil(float(support) * pipeline.sql("SELECT count(*) FROM transactions", db=DB).item())
    found = []
    for options in ([], ["--min-count", least]):
        (cost,) = fresh({"affinities": [*command, *options]}, repeats=1)
        found.append(f"{cost} for {count('pairs')}")
    return [f"{found[0]}; at --min-count {least}, {found[1]}, where `rules` takes {rules}"]


def wide_mix(customers):
    """A million lines over 2,000 categories, with five planted tastes, within 1GB."""
    category = "if(hash(line) % 2 = 0, customer % 5 * 20 + hash(-line) % 20, hash(-line) % 2000)"
    query = (
        f"SELECT customer, line // 5 AS basket, {category} AS category, 1 + hash(line, 1) % 9 AS amount, "
        "DATE '2024-01-01' + (hash(basket) % 365)::INT AS day "
        f"FROM (SELECT line, line // 5 % {customers} AS customer FROM range(1000000) AS t(line))"
    )
    command = [*BASKETRY, "segment", datasets.built(f"mix-{customers}.parquet", lambda: query), "--db", DB]
    command += ["--customer", "customer", "--basket", "basket", "--date", "day", "--amount", "amount"]
    command += ["--mix", "category", "--memory-limit", "1GB"]
    DB.unlink(missing_ok=True)
    found, carried = (once(command, 600) for _ in range(2))
    assert not (found.failure or carried.failure) and max(found.peak, carried.peak) < 1e9, (found, carried)
    assert pipeline.sql("SELECT count(*) FROM segments", db=DB).item() == 5
    return [f"{found} to find the segments; {carried} to carry them over"]


WORKLOADS = {
    "hold-retail": hold_retail,
    "hold-cj-category": lambda: hold_journey("product_category", 0.002),
    "hold-cj-product": lambda: hold_journey("product_id", 0.0002),
    "affinities-cj": lambda: affinities(datasets.journey("product_id"), "0.0001"),
    "affinities-cj24": lambda: affinities(datasets.journey_times(24), "0.0002"),
    "mix-2000": lambda: wide_mix(100_000),
}
