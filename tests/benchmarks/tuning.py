"""What each of `Tuning`'s thresholds saves: a workload with it, and with the method that it chooses switched off."""

import json
import shutil
import sys
from functools import partial

from tests.benchmarks import datasets, nights
from tests.benchmarks.measure import BUILD, REPEATS, race
from tests.benchmarks.mining import DB

HEADER = ("Threshold", "Workload", "With it", "Without")
NEVER = 10**15


def command(changes, source, *options):
    tuned = [sys.executable, "-m", "tests.benchmarks.tuned", json.dumps(changes)]
    return [*tuned, "rules", source, "--basket", "basket", "--item", "item", "--db", DB, *options]


def compare(threshold, without, workload, dataset, *options, repeats=REPEATS):
    commands = {"with": command({}, dataset(), *options), "without": command({threshold: without}, dataset(), *options)}
    costs = race(commands, before=lambda name: DB.unlink(missing_ok=True), repeats=repeats, timeout=120)
    return workload, *map(described, costs.values())


def described(cost):
    is_refused = "--max-itemsets" in cost.failure
    return f"refused in {cost.seconds:.1f} s, {cost.peak / 1e6:,.0f} MB" if is_refused else cost


def night(threshold, without, workload, copies, first_days, new_days):
    """A second `--incremental` run, after so many new days have come."""
    files, saved = datasets.journey_days(copies), BUILD / "first_night.duckdb"
    options = ["--min-support", "0.0002", "--min-confidence", "0.3", "--date", "day", "--incremental"]
    commands = {"with": command({}, nights.FOLDER, *options)}
    commands["without"] = command({threshold: without}, nights.FOLDER, *options)
    costs = []
    for each in commands.values():
        nights.deliver(files[:first_days])
        nights.cost(each)
        shutil.copy(DB, saved)
        for file in files[first_days : first_days + new_days]:
            (nights.FOLDER / file.name).symlink_to(file)
        costs += race({"night": each}, before=lambda name: shutil.copy(saved, DB)).values()
    return workload, *costs


CJ24 = ("`cj24`", partial(datasets.journey_times, 24), "--min-support", "0.0002", "--min-confidence", "0.3")
CATEGORY_X7 = ("CJ x 7 by category", partial(datasets.journey_times, 7, "product_category"), "--min-support", "0.002")
CHESS = partial(datasets.ragged, "chess.dat", " ")
GIANT = (datasets.journey_with_a_giant, "--min-support", "0.0002", "--memory-limit", "1GB")
BY_CATEGORY = (partial(datasets.journey, "product_category"), "--min-count", "35", "--memory-limit", "2GB")
BY_PRODUCT = (partial(datasets.journey_times, 24), "--min-count", "2", "--memory-limit", "2GB")
TRIALS = [
    partial(compare, "lines_in_sql", NEVER, *CJ24),
    partial(compare, "lines_in_a_block", 10**8, *CJ24),
    partial(compare, "pairs_in_sql", NEVER, *CJ24),
    partial(compare, "baskets_for_bit_rows", NEVER, *CATEGORY_X7),
    partial(compare, "common_items", 1, *CJ24),
    partial(compare, "giant_basket", NEVER, "`giant-basket`", *GIANT, repeats=1),
    partial(compare, "rows_per_statement", NEVER, "CJ x 24 at count 2", *BY_PRODUCT, repeats=1),
    partial(compare, "candidates_worth_a_forecast", NEVER, "CJ by category at count 35", *BY_CATEGORY, repeats=1),
    partial(compare, "trial_itemsets", 1, "`top`", CHESS, "--top", "10", "--min-lift", "1.5"),
    partial(night, "changed_share", NEVER, "CJ x 24, when 120 days follow 240", 24, 240, 120),
    partial(night, "lines_worth_correcting", 0, "One more day, after 90 of one copy of CJ", 1, 90, 1),
]
WORKLOADS = {trial.args[0]: trial for trial in TRIALS}
BY_NAME_ONLY = tuple(WORKLOADS)
