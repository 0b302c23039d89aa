"""`explore`, from a shop's own files to the report, with no role given. R is as in `jobs.py`."""

from functools import partial

from tests.benchmarks import datasets, jobs, nights
from tests.benchmarks.measure import BASKETRY, BUILD, REPEATS, clear, fastest_peers, race
from tests.benchmarks.mining import DB, miners

HEADER = ("Workload", "Job", "basketry", "Beside it", "Time")


def explore(source, *more):
    return [*BASKETRY, "explore", source, *more, "--db", DB, "--output", BUILD / "explored.html"]


def explore_cj24(source):
    return explore(source, "--lookup", f"{datasets.products()}:product_id=item", "--memory-limit", "4GB")


def alone(source, *more):
    BUILD.mkdir(parents=True, exist_ok=True)
    (cost,) = race({"basketry": explore(source, *more)}, before=clear(DB)).values()
    assert not cost.failure, cost
    return "", cost, "", ""


def journey():
    return alone(datasets.products().with_name("transactions.parquet"), "--lookup", datasets.products())


def public(name):
    return alone(datasets.public(name))


def peers():
    return miners(datasets.ready_for_peers(datasets.journey_sales(24), "item"), jobs.SUPPORTS["item"], "0.3")


def first_run():
    costs, fastest = jobs.race_all({"first run": explore_cj24(datasets.journey_sales(24))}, peers())
    return [jobs.beside(costs, "first run", fastest)]


def later_runs():
    """The last days come one at a time. After each, it runs once with that day, and once more with nothing new."""
    files, close, command = datasets.journey_sales_days(24), fastest_peers(peers()), explore_cj24(nights.FOLDER)
    nights.deliver(files[:-REPEATS])
    nights.cost(command)
    coming = iter(files[-REPEATS:])

    def deliver_a_day(name):
        if name == "one more day":
            file = next(coming)
            (nights.FOLDER / file.name).symlink_to(file)

    runs = dict.fromkeys(("one more day", "nothing new"), command)
    costs = race(runs | close, before=deliver_a_day)
    assert not any(each.failure for each in costs.values()), costs
    return [jobs.beside(costs, run, min(close, key=lambda name: costs[name].seconds)) for run in runs]


WORKLOADS = {
    "explore-cj": journey,
    "explore-retail": partial(public, "online-retail"),
    "explore-ta-feng": partial(public, "ta_feng.parquet"),
    "explore-cj24": first_run,
    "explore-nights": later_runs,
}
