"""`--incremental`, on sales that arrive a day at a time."""

import shutil
import statistics
from datetime import date, timedelta
from functools import partial

import duckdb

from tests.benchmarks import datasets
from tests.benchmarks.measure import BASKETRY, BUILD, beside_the_fastest, once, peer
from tests.benchmarks.mining import DB, THEIRS, check, rules_command

HEADER = ("Workload", "basketry", "Beside it", "Time", "Database")
BY_NAME_ONLY = ("nights-cj240", "replay-retail")
FOLDER, FRESH, NIGHTS = BUILD / "delivered", BUILD / "fresh.duckdb", 30


def deliver(files):
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    DB.unlink(missing_ok=True)
    for file in files:
        (FOLDER / file.name).symlink_to(file)


def cost(command):
    measured = once(command, 3600)
    assert not measured.failure, measured
    return measured


def mined(*options, support="0.0002"):
    return cost(rules_command(FOLDER, support, "0.3", "--date", "day", "--incremental", *options))


def afresh(*options, support="0.0002"):
    FRESH.unlink(missing_ok=True)
    return cost(rules_command(FOLDER, support, "0.3", "--date", "day", *options, "--db", FRESH))


def size():
    return f"{DB.stat().st_size / 1e6:,.0f} MB" + (f"; {FRESH.stat().st_size / 1e6:,.0f} MB without" * FRESH.exists())


def assert_alike(*tables):
    with duckdb.connect() as db:
        db.execute(f"ATTACH '{DB}' AS a (READ_ONLY); ATTACH '{FRESH}' AS b (READ_ONLY)")
        for table in tables:
            sums = (db.execute(f"SELECT count(*), sum(hash(t)) FROM {each}.{table} AS t").fetchall() for each in "ab")
            assert next(sums) == next(sums), f"{table} is not as a fresh run gives it"


def month(copies, *options):
    """Each of the last nights, after a first run on the days before them."""
    files = datasets.journey_days(copies)
    deliver(files[:-NIGHTS])
    mined(*options)
    costs = []
    for file in files[-NIGHTS:]:
        (FOLDER / file.name).symlink_to(file)
        costs.append(mined(*options))
    times = [each.seconds for each in costs]
    said = f"median {statistics.median(times):.2f} s, mean {statistics.mean(times):.2f} s, first {times[0]:.2f} s"
    return statistics.median(
        times
    ), f"{said}, worst {max(times):.2f} s; {max(each.peak for each in costs) / 1e6:,.0f} MB"


def beside_a_peer(*window):
    median, said = month(24, *window)
    afresh(*window)
    assert_alike("items", "transactions", "itemsets", "rules", "highlights")
    if window:  # The peer gets only the days that count.
        for file in FOLDER.iterdir():
            if date.fromisoformat(file.stem) <= date(2017, 12, 31) - timedelta(int(window[1].split()[0])):
                file.unlink()
    files = (FOLDER / "*.parquet", THEIRS, "0.0002", "0.3")
    peers = {"rusket": peer("rusket", *files), "pyfim": peer("pyfim", "fpgrowth", *files)}
    _, name, theirs = beside_the_fastest(["true"], peers, before=lambda name: None)
    assert not check(THEIRS)[1]
    return said, f"{theirs} ({name}, in full)", f"{median / theirs.seconds:.2f}", size()


def cj240():
    median, said = month(240, "--memory-limit", "4GB")
    full = afresh("--memory-limit", "4GB")
    assert_alike("items", "itemsets", "rules", "highlights")
    return said, f"{full} (basketry, in full)", f"{median / full.seconds:.3f}", size()


def first_run():
    deliver(datasets.journey_days(24))
    pairs = [(DB.unlink(missing_ok=True) or mined(), afresh()) for _ in range(3)]
    ours, plain = (sorted(each, key=lambda cost: cost.seconds)[1] for each in zip(*pairs, strict=True))
    return ours, f"{plain} (without)", f"{ours.seconds / plain.seconds:.2f}", size()


def thresholds():
    """After a run at 0.0002: one above, one within the margin, and one below it."""
    deliver(datasets.journey_days(24))
    mined()
    ours, full = {}, {}
    for support in ("0.0004", "0.00015", "0.0001"):
        ours[support], full[support] = mined(support=support).seconds, afresh(support=support).seconds
        assert_alike("itemsets", "rules")
    listed = ("; ".join(f"{support}: {time:.2f} s" for support, time in each.items()) for each in (ours, full))
    return *listed, "; ".join(f"{ours[each] / full[each]:.2f}" for each in ours), ""


def replay_retail():
    """A file for each day of trade, a window of three months, and a fresh run after each week of six days."""
    deliver([])
    options = ["--basket", "InvoiceNo", "--item", "StockCode", "--label", "Description", "--date", "InvoiceDate"]
    options += ["--amount", "Quantity * UnitPrice", "--window", "3 months", "--min-count", 40]
    command, times, full, sizes = [*BASKETRY, "rules", FOLDER, *options], [], [], []
    days = sorted(datasets.public("online-retail").glob("*.csv.gz"))
    for night, file in enumerate(days, 1):
        (FOLDER / file.name).symlink_to(file)
        times.append(cost([*command, "--incremental", "--db", DB]).seconds)
        sizes.append(DB.stat().st_size / 1e6)
        if night % 6 == 0:
            FRESH.unlink(missing_ok=True)
            full.append(cost([*command, "--db", FRESH]).seconds)
            assert_alike("items", "transactions", "itemsets", "rules", "highlights", "families")
    ours, theirs = statistics.median(times), statistics.median(full)
    grown = ", ".join(f"{sizes[at]:.0f}" for at in (99, 199, -1)) + f" MB after 100, 200 and {len(days)} nights"
    return (
        f"median {ours:.2f} s",
        f"median {theirs:.2f} s ({len(full)} fresh runs, all equal)",
        f"{ours / theirs:.2f}",
        grown,
    )


WORKLOADS = {
    "nights": beside_a_peer,
    "nights-window": partial(beside_a_peer, "--window", "330 days"),
    "nights-cj240": cj240,
    "first-night": first_run,
    "thresholds": thresholds,
    "replay-retail": replay_retail,
}
