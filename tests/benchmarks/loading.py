"""`load`, on sales with all seven columns and their products as a lookup. R is rusket's time for bare rules."""

import shutil
import statistics

import duckdb

from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, BUILD, peer, race
from tests.benchmarks.mining import DB, THEIRS
from tests.benchmarks.nights import FOLDER, FRESH, assert_alike, cost, deliver

HEADER = ("Workload", "basketry", "Beside it", "Time", "Database")
BY_NAME_ONLY = ("load-cj240", "from-loaded")
NIGHTS = 10


def roles():
    columns = ["--basket", "basket", "--item", "item", "--customer", "customer", "--store", "store", "--date", "time"]
    columns += ["--quantity", "quantity", "--amount", "amount", "--label", "brand,product_type"]
    return [*columns, "--category", "product_category", "--lookup", f"{datasets.products()}:product_id=item"]


def load(source, *options, db=DB):
    return [*BASKETRY, "load", source, *roles(), *options, "--db", db]


def rusket():
    return peer("rusket", datasets.journey_sales(24), THEIRS, "0.0002", "0.3")


def beside_rusket(command, before):
    costs = race({"basketry": command, "rusket": rusket()}, before=lambda name: name == "basketry" and before())
    assert not any(each.failure for each in costs.values()), costs
    ours, theirs = costs.values()
    return ours, f"{theirs} (rusket)", f"{ours.seconds / theirs.seconds:.2f} R"


def size(files):
    ours, theirs = DB.stat().st_size, sum(file.stat().st_size for file in files)
    return f"{ours / 1e6:,.0f} MB, {ours / theirs:.2f} times the Parquet"


def assert_whole(source):
    """The stored lines add up to the source's."""
    figures = (
        "count(*), count(DISTINCT basket), sum(CAST(item AS BIGINT)), sum(CAST(customer AS BIGINT)), sum(quantity)"
    )
    with duckdb.connect(DB, read_only=True) as db:
        ours, theirs = (db.sql(f"SELECT {figures} FROM {each}").fetchall() for each in ("sales_lines", f"'{source}'"))
    assert ours == theirs, (ours, theirs)


def first_load():
    source = datasets.journey_sales(24)
    figures = beside_rusket(load(source), lambda: DB.unlink(missing_ok=True))
    assert_whole(source)
    return *figures, size([source])


def one_more_day(*window):
    """A file for each day. Each of the last nights is a `load` with no arguments, and rusket runs after every other."""
    files = datasets.journey_sales_days(24)
    deliver(files[:-NIGHTS])
    cost(load(FOLDER, *window))
    ours, theirs = [], []
    for night, file in enumerate(files[-NIGHTS:]):
        (FOLDER / file.name).symlink_to(file)
        ours.append(cost([*BASKETRY, "load", "--db", DB]))
        theirs += [cost(rusket()).seconds] if night % 2 else []
    FRESH.unlink(missing_ok=True)
    cost(load(FOLDER, *window, db=FRESH))
    assert_alike("sales_lines", "sales_items")
    median, beside = statistics.median(each.seconds for each in ours), statistics.median(theirs)
    worst = f"worst {max(each.seconds for each in ours):.2f} s; {max(each.peak for each in ours) / 1e6:,.0f} MB"
    return f"median {median:.2f} s, {worst}", f"{beside:.2f} s (rusket)", f"{median / beside:.2f} R", size(files)


def one_more_day_in_one_file():
    """The whole export comes again, with a day more."""
    earlier, source = BUILD / "earlier.duckdb", BUILD / "export.parquet"
    for each in (earlier, source):
        each.unlink(missing_ok=True)
    source.symlink_to(datasets.journey_sales(24, -1))
    cost(load(source, db=earlier))
    source.unlink()
    source.symlink_to(datasets.journey_sales(24))
    figures = beside_rusket([*BASKETRY, "load", "--db", DB], lambda: shutil.copy(earlier, DB))
    assert_whole(source)
    return *figures, size([source])


def ten_times():
    sources = {copies: datasets.journey_sales(copies) for copies in (24, 240)}
    commands = {copies: load(source, "--memory-limit", "4GB") for copies, source in sources.items()}
    small, large = race(commands, before=lambda _: DB.unlink(missing_ok=True)).values()
    assert not (small.failure or large.failure), (small, large)
    assert_whole(sources[240])
    ours = f"{large}, with {large.scratch / 1e9:.1f} GB of scratch"
    return ours, f"{small} (a tenth of the lines)", f"{large.seconds / small.seconds:.1f}", size([sources[240]])


def from_loaded():
    """Each command from the loaded sales, beside the same from the Parquet file."""
    source, rows = datasets.journey_sales(24), []
    for each in (DB, FRESH):
        each.unlink(missing_ok=True)
    cost(load(source))
    for command, table in (
        (["rules", "--min-support", "0.0002"], "rules"),
        (["customers"], "customers"),
        (["offers"], "offers"),
    ):
        named = [*BASKETRY, *command, source, *roles(), "--db", FRESH]
        ours, theirs = race({"loaded": [*BASKETRY, *command, "--db", DB], "named": named}).values()
        assert_alike(table)
        rows.append((f"{command[0]}: {ours}", str(theirs), f"{ours.seconds / theirs.seconds:.2f}"))
    return *("; ".join(column) for column in zip(*rows, strict=True)), ""


WORKLOADS = {
    "load": first_load,
    "load-day": one_more_day,
    "load-day-window": lambda: one_more_day("--window", "330 days"),
    "load-day-one-file": one_more_day_in_one_file,
    "load-cj240": ten_times,
    "from-loaded": from_loaded,
}
