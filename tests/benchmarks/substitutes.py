"""How often `substitutes` is right: on real sales, and on simulated shoppers."""

from collections import Counter
from dataclasses import replace

import duckdb

import pipeline
from tests.benchmarks import datasets
from tests.recommending.shoppers import Shape, find, grade, simulate

HEADER = ("Workload", "Result")
COMMONEST = 1_000
_UNRELATED = Shape(needs=80, variants=1, holders=0.6, rate=0.06)
UNRELATED = {
    "heavy and light buyers": replace(_UNRELATED, spread=1.2),
    "seasons and launches": replace(_UNRELATED, has_seasons=True),
    "store ranges": replace(_UNRELATED, stores=6),
    "all of those": replace(_UNRELATED, spread=1.2, has_seasons=True, stores=6),
    "many customers with few visits": replace(_UNRELATED, customers=20_000, visits=2, has_seasons=True, stores=3),
    "many small stores": replace(_UNRELATED, customers=4_000, has_seasons=True, stores=150),
}
_RELATED = Shape(complements=4)
RELATED = {
    "plain": _RELATED,
    "complements seldom together": replace(_RELATED, together=0.25),
    "loyal to a brand": replace(_RELATED, customers=3_000, switching=0.3),
    "large needs": replace(_RELATED, customers=3_000, variants=10, visits=25),
    "few visits": replace(_RELATED, customers=10_000, visits=3, needs=30),
    "stores and seasons": replace(_RELATED, customers=5_000, stores=6, has_seasons=True),
}


def first_substitutes(source, kinds, **roles):
    """Say how many of the commonest items have a first substitute of their own kind. `kinds` is (item, kind)."""
    result = pipeline.substitutes(source, basket="basket", item="item", quiet=True, **roles)
    with duckdb.connect() as db:
        db.register("review", result.range_review), db.register("substitutes", result.substitutes)
        named, same = db.sql(f"""
            WITH kinds (item, kind) AS ({kinds})
            SELECT count(substitute), count(*) FILTER (own.kind = other.kind)
            FROM (FROM review ORDER BY baskets DESC, item LIMIT {COMMONEST}) AS commonest
            LEFT JOIN substitutes ON substitutes.item = commonest.item AND rank = 1
            LEFT JOIN kinds AS own ON own.item = commonest.item
            LEFT JOIN kinds AS other ON other.item = substitute""").fetchall()[0]
    return f"{same / COMMONEST:.1%} of the same kind, and {1 - named / COMMONEST:.1%} with none"


def journey():
    source, kinds = (
        datasets.journey_with_roles(),
        f"SELECT product_id::VARCHAR, product_type FROM '{datasets.products()}'",
    )
    in_full = first_substitutes(source, kinds, customer="customer", date="time", store="store", amount="amount")
    return [f"{in_full}; with no date, store or amount, {first_substitutes(source, kinds, customer='customer')}"]


def ta_feng():
    source = datasets.public("ta_feng.parquet")
    kinds = f"SELECT item, mode(category) FROM '{source}' GROUP BY item"
    return [first_substitutes(source, kinds, customer="customer", date="date", amount="amount")]


def unrelated(runs=40):
    shops = (simulate(seed, shape) for shape in UNRELATED.values() for seed in range(100, 100 + runs))
    return [f"{sum(len(find(shop).substitutes) > 0 for shop in shops)} of {runs * len(UNRELATED)} runs name any"]


def related(runs=20):
    grades = (
        grade(find(simulate(seed, shape)), shape) for shape in RELATED.values() for seed in range(100, 100 + runs)
    )
    total = sum(grades, Counter())
    return [
        f"{total['recovered']:,} of {total['needs']:,} needs recovered exactly. Named: {total['right']:,} "
        f"substitutes, {total['complements']} complements and {total['unrelated']} unrelated items"
    ]


WORKLOADS = {"substitutes-cj": journey, "substitutes-ta-feng": ta_feng, "unrelated": unrelated, "needs": related}
