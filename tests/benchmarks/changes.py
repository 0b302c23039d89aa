"""How often `compare` finds a change where there is none, how often it finds a planted one, and what it costs."""

import os
from functools import partial

import duckdb
import polars as pl

import pipeline
from tests.benchmarks import datasets, jobs
from tests.benchmarks.mining import miners
from tests.findings.loyal_shop import PERIOD, PLANTED, ROLES, findings, in_random_groups, shop
from tests.findings.test_changes import between_halves

HEADER = ("Workload", "Result")
SEEDS = range(int(os.environ.get("BENCH_SEEDS", 20)))
BUYERS = {"basket": "basket", "item": "item", "customer": "customer", "quiet": True}
# Shares of the customers: six groups alike, and some small groups beside a large one.
EVEN, UNEVEN = [1] * 6, [1, 2, 4, 8, 85]


def journey(item):
    lines = pl.read_parquet(datasets.journey(item, "household_id"))
    return lines.rename({"household_id": "customer"})


def retail():
    files = f"read_csv('{datasets.public('online-retail')}/*.csv.gz', all_varchar = true)"
    columns = "InvoiceNo AS basket, StockCode AS item, CustomerID AS customer"
    return duckdb.sql(f"SELECT {columns} FROM {files} WHERE Quantity::INT > 0").pl()


def ta_feng():
    return pl.read_parquet(datasets.public("ta_feng.parquet"), columns=["basket", "item", "customer"])


def between_groups(lines, seed, **thresholds):
    """Compare random groups of the customers. Even seeds make groups alike in size, and odd ones unlike."""
    grouped = in_random_groups(lines, seed, UNEVEN if seed % 2 else EVEN)
    return pipeline.rules(grouped, **BUYERS, by="made_up", max_length=2, **thresholds).compare().changes


def random_groups(read, **thresholds):
    lines = read()
    alarms = [len(findings(between_groups(lines, seed, **thresholds))) for seed in SEEDS]
    return [f"{sum(map(bool, alarms))} of {len(SEEDS)} runs found anything, {sum(alarms)} rows in all"]


def between_periods(seed, **options):
    return pipeline.compare(shop(seed, **options), **ROLES, period=PERIOD, quiet=True).changes


def loyal_customers():
    trials = {
        "random groups": lambda seed: between_groups(shop(seed), seed, min_confidence=0.1),
        "random halves with no customers": partial(between_halves, min_count=5),
        "periods": between_periods,
        "periods with a guest account": partial(between_periods, guests=0.3),
    }
    alarms = {name: sum(not findings(trial(seed)).is_empty() for seed in SEEDS) for name, trial in trials.items()}
    return ["; ".join(f"{name}: {count} of {len(SEEDS)} runs found anything" for name, count in alarms.items())]


def unchanged_links():
    shops = {"seasons and launches": {}, "and larger baskets": {"growth": 1.6}, "and smaller": {"growth": 0.6}}
    shops["and ten times the sales"] = {"growth": 1.6, "baskets": 120_000, "customers": 6_000}
    results = []
    for name, options in shops.items():
        alarms = sum("link" in between_periods(seed, is_eventful=True, **options)["cause"] for seed in SEEDS)
        results.append(f"{name}: {alarms} of {len(SEEDS)} runs found a link")
    return ["; ".join(results)]


def power(**size):
    """One tie grows from 0.2. Its first item is in about 1 basket in 11."""
    results = []
    for strength, guests in ((0.3, 0), (0.4, 0), (0.6, 0), (0.4, 0.3)):
        found = pl.concat(between_periods(seed, ties=(0.2, strength), guests=guests, **size) for seed in SEEDS)
        planted = found.filter(pl.col("rule") == "{{{}}} -> {{{}}}".format(*PLANTED))
        counts = [planted["is_significant"].sum(), *((planted["cause"] == each).sum() for each in ("link", "item"))]
        results.append(
            "to {}{}: {} significant, {} link, {} item".format(strength, " with guests" if guests else "", *counts)
        )
    return [f"Of {len(SEEDS)} runs, " + "; ".join(results)]


def periods_cost():
    source = datasets.journey_sales(24)
    job = {"compare": jobs.other("compare", source, "--date", "time", "--store", "store", "--period", "13 weeks")}
    costs, fastest = jobs.race_all(job, miners(datasets.ready_for_peers(source, "item"), "0.0002", "0.3"))
    return [dict(zip(jobs.HEADER[1:], jobs.beside(costs, "compare", fastest), strict=True))]


WORKLOADS = {
    "null-cj-type": partial(random_groups, partial(journey, "product_type"), min_support=0.002),
    "null-cj-product": partial(random_groups, partial(journey, "product_id"), min_support=0.0002),
    "null-retail": partial(random_groups, retail, min_support=0.02),
    "null-ta-feng": partial(random_groups, ta_feng, min_support=0.0002, min_confidence=0.05),
    "null-loyal": loyal_customers,
    "null-links": unchanged_links,
    "power-small": power,
    "power-large": partial(power, baskets=60_000, customers=3_000),
    "periods-cj24": periods_cost,
}
