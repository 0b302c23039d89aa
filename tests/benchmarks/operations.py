"""What else a nightly job depends on: reading CSV, groups, recommending, publishing, and holding to limits."""

import shutil
import statistics
import timeit
from functools import partial

import duckdb

import pipeline
from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, BUILD, once, peer, race
from tests.benchmarks.mining import DB, rules_command

HEADER = ("Workload", "basketry", "Beside it", "Result")
BY_NAME_ONLY = ("publish-5gb", "cj240")


def fresh(commands, **options):
    costs = race(commands, before=lambda name: DB.unlink(missing_ok=True), **options)
    assert not any(cost.failure for cost in costs.values()), costs
    return costs.values()


def count(table):
    return f"{pipeline.sql(f'SELECT count(*) FROM {table}', db=DB).item():,} {table}"


def csv():
    source = datasets.built("cj_x24.csv", lambda: f"FROM '{datasets.journey_times(24)}'", "FORMAT csv")
    theirs, ours = fresh({"peer": peer("read_csv", source), "basketry": rules_command(source, "0.0002")})
    read = ours.steps["read"]
    return (
        f"{ours}, of which {read:.2f} s reading",
        f"{theirs} (read_csv alone)",
        f"reading takes {read / theirs.seconds:.2f} x; {count('rules')}",
    )


def text():
    sources = {"numbers": datasets.journey_times(24)}
    sources |= {each: datasets.journey_as_text(each) for each in ("parquet", "csv")}
    numbers, *texts = fresh({name: rules_command(each, "0.0002") for name, each in sources.items()}, repeats=1)
    parquet, csv = (f"{each.seconds / numbers.seconds:.2f} x" for each in texts)
    return "{} from Parquet; {} from CSV".format(*texts), f"{numbers} (whole numbers)", f"{parquet} and {csv}"


def top():
    source = datasets.ragged("chess.dat", " ")
    command = [*BASKETRY, "rules", source, "--basket", "basket", "--item", "item", "--min-lift", "1.5", "--db", DB]
    fresh({"top": [*command, "--top", "10"]}, repeats=1)
    least = pipeline.sql("SELECT min(count) FROM rules", db=DB).item()
    ours, direct = fresh({"top": [*command, "--top", "10"], "direct": [*command, "--min-count", least]})
    return ours, f"{direct} (--min-count {least}, where it ends)", f"{ours.seconds / direct.seconds:.1f} x"


def xlsx():
    fresh({"basketry": rules_command(datasets.journey("product_category"), "0.002")}, repeats=1)
    command = [*BASKETRY, "sql", "FROM rules LIMIT 100000", "--db", DB, "--output"]
    book, table = race({each: [*command, BUILD / f"export.{each}"] for each in ("xlsx", "csv")}).values()
    return book, f"{table} (as CSV)", "100,000 rules"


def python_calls():
    """In a program that is running already."""
    mine = partial(pipeline.rules, [["tea", "jam"], ["tea", "jam", "oil"], ["tea"]], layout="list")
    calls = {"`rules`": mine, "`recommend`": partial(mine().recommend, items=["tea"])}
    times = (f"{name}: {statistics.median(timeit.repeat(call, number=1)):.2f} s" for name, call in calls.items())
    return "; ".join(times), "", "on three baskets"


def by_store():
    """One store of 1,550 baskets has 21.6 million itemsets by itself, so the whole is refused. The rest is mined."""
    source = datasets.journey("product_category", "store_id")
    command = rules_command(source, "0.01", "0.3", "--by", "store_id")
    (refused,) = race({"whole": command}, repeats=1).values()
    assert "store_id = 298" in refused.failure, refused
    (rest,) = fresh({"rest": [*command, "--where", "store_id <> 298"]}, repeats=1)
    found = f"{count('itemsets')} and {count('rules')}"
    (whole,) = fresh({"whole": rules_command(source, "0.0008")}, repeats=1)
    beside = f"{whole} (no groups, support 0.0008: {count('itemsets')} and {count('rules')})"
    return f"refused in {refused.seconds:.1f} s, naming store 298; without that store, {rest}", beside, found


def consequent():
    source = datasets.journey("product_category")
    everything, one = fresh(
        {"all": rules_command(source, "0.002"), "one": rules_command(source, "0.002", "0.3", "--consequent", "YOGURT")}
    )
    return one, f"{everything} (every rule)", count("rules")


def recommend():
    source = datasets.journey("product_type")
    first = f"FROM '{source}' QUALIFY dense_rank() OVER (ORDER BY basket) <= 100000"
    baskets = datasets.built("cj_100k.parquet", lambda: first)
    fresh({"basketry": rules_command(source, "0.001")}, repeats=1)
    (cost,) = race(
        {"basketry": [*BASKETRY, "recommend", baskets, "--basket", "basket", "--item", "item", "--db", DB]}
    ).values()
    assert not cost.failure, cost
    return cost, "", f"{count('recommendations')} for 100,000 baskets, from {count('rules')}"


def refusal(source, count):
    DB.unlink(missing_ok=True)
    command = [*BASKETRY, "rules", source, "--basket", "basket", "--item", "item", "--min-count", count, "--db", DB]
    cost = once([*command, "--memory-limit", "2GB"], 600)
    assert "--max-itemsets" in cost.failure and not DB.exists(), cost
    return f"{cost.seconds:.1f} s, {cost.peak / 1e6:,.0f} MB"


def refusals():
    same = datasets.built("same.parquet", lambda: "FROM range(5) a(basket), range(60) b(item)")
    cases = {
        "five baskets of 60": (same, 1),
        "Online Retail at count 20": (datasets.online_retail(), 20),
        "CJ by category at count 20": (datasets.journey("product_category"), 20),
        "CJ by category at count 35": (datasets.journey("product_category"), 35),
        "CJ x 24 at count 2": (datasets.journey_times(24), 2),
    }
    return (
        "; ".join(f"{name}: {refusal(*case)}" for name, case in cases.items()),
        "",
        "each refused under --memory-limit 2GB",
    )


def one_gigabyte():
    source = datasets.journey_times(24)
    free, held = fresh(
        {
            "free": rules_command(source, "0.0002"),
            "held": rules_command(source, "0.0002", "0.3", "--memory-limit", "1GB"),
        },
        repeats=1,
    )
    return held, f"{free} (no limit)", "CJ x 24 under --memory-limit 1GB"


def giant_basket():
    source = datasets.journey("product_id")
    usual, ours = fresh(
        {
            "usual": rules_command(source, "0.0002"),
            "giant": rules_command(datasets.journey_with_a_giant(), "0.0002", "0.3", "--memory-limit", "1GB"),
        }
    )
    return ours, f"{usual} (without it)", "CJ by product, with one more basket of the 50,000 commonest items"


def publish_5gb():
    large, small = BUILD / "large.duckdb", BUILD / "small.duckdb"
    if not large.exists():
        with duckdb.connect(BUILD / "draft.duckdb") as db:
            db.execute("CREATE OR REPLACE TABLE sales AS SELECT hash(i) AS a, hash(-i) AS b FROM range(320000000) t(i)")
        shutil.move(BUILD / "draft.duckdb", large)
    command = rules_command(datasets.online_retail(), "0.005")[:-1]
    costs = race(
        {"large": [*command, large], "small": [*command, small]},
        before=lambda name: small.unlink(missing_ok=True),
        repeats=5,
    )
    ours, empty = (f"{cost}, of which {cost.steps['publish']:.2f} s publishing" for cost in costs.values())
    return ours, f"{empty} (empty database)", f"into a database of {large.stat().st_size / 1e9:.1f} GB"


def cj240():
    limit = ("--memory-limit", "4GB")
    commands = {copies: rules_command(datasets.journey_times(copies), "0.0002", "0.3", *limit) for copies in (24, 240)}
    small, large = fresh(commands, repeats=1)
    return (
        large,
        f"{small} (CJ x 24)",
        f"{large.seconds / small.seconds:.1f} x the time; {large.scratch / 1e6:,.0f} MB of scratch; {count('rules')}",
    )


WORKLOADS = {
    each.__name__.replace("_", "-"): each
    for each in (
        csv,
        text,
        top,
        xlsx,
        python_calls,
        by_store,
        consequent,
        recommend,
        refusals,
        one_gigabyte,
        giant_basket,
        publish_5gb,
        cj240,
    )
}
