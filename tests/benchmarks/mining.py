"""Association rules, from a Parquet file to rules on disk, beside rusket, pyfim, mlxtend and fastapriori."""

import os
from functools import partial

import duckdb

from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, BUILD, TIMEOUT, beside_the_fastest, clear, once, peer, ratios

HEADER = ("Workload", "Rules", "basketry", "Fastest peer", "Time", "Memory", "mlxtend", "fastapriori")
DB, THEIRS = BUILD / "rules.duckdb", BUILD / "rules.parquet"


def rules_command(source, support, confidence="0.3", *more):
    thresholds = ["--min-support", support, "--min-confidence", confidence]
    return [*BASKETRY, "rules", source, "--basket", "basket", "--item", "item", *thresholds, "--db", DB, *more]


def miners(source, support, confidence):
    files = (source, THEIRS, support, confidence)
    return {"rusket": peer("rusket", *files)} | {
        f"pyfim {each}": peer("pyfim", each, *files) for each in ("eclat", "fpgrowth")
    }


def compare(dataset, support, confidence="0.3"):
    source = dataset()
    peers = miners(source, support, confidence)
    ours, name, theirs = beside_the_fastest(rules_command(source, support, confidence), peers, before=clear(DB))
    count, differing = check(THEIRS)
    assert not differing, f"{differing} rules differ from those of {name}"
    others = [_other(each, source, support, confidence) for each in ("mlxtend", "fastapriori")]
    return f"{count:,}", ours, f"{theirs} ({name})", *ratios(ours, theirs), *others


def _other(name, source, support, confidence):
    if os.environ.get("BENCH_PEERS") == "main":
        return "not run"
    cost = once(peer(name, source, BUILD / f"{name}.parquet", support, confidence), TIMEOUT)
    differing = 0 if cost.failure else check(BUILD / f"{name}.parquet")[1]
    return f"{cost} ({differing:,} rules differ)" if differing else cost


def check(theirs):
    """How many rules we stored, and how many rules are in one result but not the other."""
    with duckdb.connect(DB, read_only=True) as connection:
        query = f"""
            SELECT count(*) FILTER (ours), count(*) FILTER (ours IS NULL OR theirs IS NULL)
            FROM (SELECT antecedent, consequent[1] AS item, count, true AS ours FROM rules)
            FULL JOIN (
                SELECT list_sort(antecedent::VARCHAR[]) AS antecedent, consequent::VARCHAR AS item, count,
                    true AS theirs
                FROM '{theirs}'
            ) USING (antecedent, item, count)"""
        return connection.execute(query).fetchall()[0]


WORKLOADS = {
    "cj24": partial(compare, partial(datasets.journey_times, 24), "0.0002"),
    "cj-category": partial(compare, partial(datasets.journey, "product_category"), "0.002"),
    "cj-product": partial(compare, partial(datasets.journey, "product_id"), "0.0001"),
    "cj-shuffled": partial(compare, datasets.journey_shuffled, "0.001"),
    "online-retail": partial(compare, datasets.online_retail, "0.005"),
    "groceries": partial(compare, partial(datasets.ragged, "groceries.csv", ","), "0.001"),
    "chess": partial(compare, partial(datasets.ragged, "chess.dat", " "), "0.6", "0.99"),
}
