"""The jobs that shops run, on CJ x 24 with all seven columns, in order of time.

R is the fastest peer's time for bare rules from the same lines, in the same run: at the same settings for `rules`, and
by product at 0.0002 for other commands. The jobs of a workload take turns with it.
"""

from functools import partial

import duckdb

from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, BUILD, fastest_peers, once, peer, race
from tests.benchmarks.mining import DB, THEIRS, check, miners

HEADER = ("Workload", "Job", "basketry", "Beside it", "Time")
BY_NAME_ONLY = ("billion",)
MONEY = ("--amount", "amount", "--customer", "customer")
# The last two are counts of 3,500 and 7,000 in CJ x 24.
SUPPORTS = {"item": "0.0002", "product_type": "0.000972", "product_category": "0.0019444"}


def rules(source, item="item", *more):
    lookup = [] if item == "item" else ["--lookup", f"{datasets.products()}:product_id=item"]
    thresholds = ["--min-support", SUPPORTS[item], "--min-confidence", "0.3"]
    return [*BASKETRY, "rules", source, "--basket", "basket", "--item", item, *lookup, *thresholds, *more, "--db", DB]


def other(command, source, *more):
    return [*BASKETRY, command, source, "--basket", "basket", "--item", "item", *MONEY, *more, "--db", DB]


def race_all(jobs, peers):
    """Race the jobs, each from no database, and the peers that come close to the fastest. Give the costs of all."""
    costs = race({**fastest_peers(peers), **jobs}, before=lambda name: name in jobs and DB.unlink(missing_ok=True))
    assert not any(each.failure for each in costs.values()), costs
    return costs, min(costs.keys() & peers.keys(), key=lambda name: costs[name].seconds)


def beside(costs, job, name, unit=" R"):
    return job, costs[job], f"{costs[name]} ({name})", f"{costs[job].seconds / costs[name].seconds:.2f}{unit}"


def mining(sales, item):
    """The peers get the lines with their item's column ready joined, and the returns left out."""
    source, ready = sales(), datasets.ready_for_peers(sales(), item)
    with_money = peer("rusket_with_revenue", ready, BUILD / "revenue.parquet", SUPPORTS[item], "0.3")
    jobs = {"rusket and NumPy": with_money, "bare": rules(source, item), "money": rules(source, item, *MONEY)}
    if item == "product_category":  # Its hundred thousand itemsets are held a billion times in all.
        jobs = {"bare": jobs["bare"]}
    costs, fastest = race_all(jobs, miners(ready, SUPPORTS[item], "0.3"))
    assert not check(THEIRS)[1], f"the rules differ from those of {fastest}"
    rows = [beside(costs, job, fastest) for job in ("bare", "money") if job in jobs]
    if "money" not in jobs:
        return rows
    assert_same_revenue(BUILD / "revenue.parquet")
    return [*rows, beside(costs, "money", "rusket and NumPy", unit="")]


def assert_same_revenue(theirs):
    with duckdb.connect(DB, read_only=True) as db:
        query = f"""SELECT max(abs(rules.revenue / peer.revenue - 1)) FROM rules JOIN '{theirs}' AS peer
            ON rules.antecedent = list_sort(peer.antecedent::VARCHAR[])
            AND rules.consequent[1] = peer.consequent::VARCHAR"""
        assert db.sql(query).fetchall()[0][0] < 1e-9


def others(sales, *store):
    source = sales()
    jobs = {"affinities": other("affinities", source)}
    jobs["affinities with days and stores"] = other("affinities", source, "--date", "time", *store)
    jobs |= {each: other(each, source, "--date", "time") for each in ("offers", "evaluate")}
    jobs["substitutes"] = other("substitutes", source, "--date", "time", *store)
    costs, fastest = race_all(jobs, miners(datasets.ready_for_peers(source, "item"), "0.0002", "0.3"))
    return [beside(costs, job, fastest) for job in jobs]


def text_keys():
    jobs = {
        "Parquet": rules(datasets.journey_sales(24), "item", *MONEY),
        "Parquet with text keys": rules(datasets.journey_sales_as_text("parquet"), "item", *MONEY),
        "CSV with text keys": rules(datasets.journey_sales_as_text("csv"), "item", *MONEY),
    }
    costs = race(jobs, before=lambda _: DB.unlink(missing_ok=True))
    return [beside(costs, "CSV with text keys", name, unit="") for name in list(jobs)[:2]]


def billion():
    DB.unlink(missing_ok=True)
    cost = once(rules(datasets.journey_sales_in_copies(34), "item", "--memory-limit", "4GB"), 3600)
    DB.unlink(missing_ok=True)
    return [("bare, within 4GB", f"{cost}, with {cost.scratch / 1e9:.1f} GB of scratch", "", "")]


_JOURNEY = partial(datasets.journey_sales, 24)
WORKLOADS = {
    "product": partial(mining, _JOURNEY, "item"),
    "type": partial(mining, _JOURNEY, "product_type"),
    "category": partial(mining, _JOURNEY, "product_category"),
    "commands": partial(others, _JOURNEY, "--store", "store"),
    "text-keys": text_keys,
    "ta-feng": partial(mining, datasets.ta_feng_sales, "item"),
    "ta-feng-commands": partial(others, datasets.ta_feng_sales),
    "billion": billion,
}
