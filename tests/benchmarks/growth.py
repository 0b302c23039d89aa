"""Each main job at its usual size and at ten times that, to show what grows faster than the work does."""

from functools import partial

from tests.benchmarks import datasets
from tests.benchmarks.clustering import cluster_command
from tests.benchmarks.measure import BASKETRY, BUILD, once, ratios
from tests.benchmarks.mining import DB, rules_command

HEADER = ("Workload", "basketry", "Beside it", "Time", "Memory")
COLUMNS = ("--basket", "InvoiceNo", "--item", "StockCode")
MONEY = ("--amount", "Quantity * UnitPrice")


def compare(commands):
    """`commands` gives, for a factor, those that prepare the job, and then the job."""
    costs = []
    for factor in (1, 10):
        for database in (DB, BUILD / "clusters.duckdb"):
            database.unlink(missing_ok=True)
        for command in commands(factor):
            cost = once(command, 3600)
            assert not cost.failure, cost
        costs.append(cost)
    small, large = costs
    return large, f"{small} (a tenth)", *ratios(large, small)


def on_retail(command, factor, *options):
    return [*BASKETRY, command, datasets.online_retail_times(factor), *options, "--db", DB]


def retail(factor):
    options = ("--label", "Description", "--where", "Quantity > 0", "--min-support", "0.005", *MONEY)
    return [on_retail("rules", factor, *COLUMNS, *options)]


def category(factor):
    return [rules_command(datasets.journey_times(factor, "product_category"), "0.002")]


def recommend(factor):
    return [on_retail("rules", 1, *COLUMNS, "--where", "Quantity > 0"), on_retail("recommend", factor, *COLUMNS)]


def customers(factor):
    return [on_retail("customers", factor, "--customer", "CustomerID", "--date", "InvoiceDate", *COLUMNS[:2], *MONEY)]


def report(factor):
    source = datasets.online_retail()
    mine = rules_command(source, {1: "0.00375", 10: "0.00275"}[factor], "0.25")
    return [mine, [*BASKETRY, "report", "--db", DB, "--output", BUILD / "report.html"]]


def clustering(method, rows, features, factor):
    return [cluster_command(datasets.blobs(rows * factor, features), method)]


JOBS = {
    **{each.__name__: each for each in (retail, category, recommend, customers, report)},
    "kmeans": partial(clustering, "kmeans", 1_000_000, 10),
    **{method: partial(clustering, method, 50_000, 4) for method in ("ward", "single", "centroid")},
    "average": partial(clustering, "average", 4_000, 8),
}
WORKLOADS = {f"{name}-x10": partial(compare, commands) for name, commands in JOBS.items()}
BY_NAME_ONLY = tuple(WORKLOADS)
