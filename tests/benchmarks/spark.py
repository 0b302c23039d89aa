"""Association rules on a local Spark session, beside MLlib's FPGrowth with the same settings."""

import json
from functools import partial

from pipeline.engines.duck import DuckDB
from pipeline.engines.spark_session import settings
from pipeline.progress import Progress
from tests.benchmarks import datasets
from tests.benchmarks.measure import BUILD, REPEATS, TIMEOUT, clear, once, peer, race, ratios
from tests.benchmarks.mining import DB, check, rules_command

HEADER = ("Workload", "basketry", "Beside it", "Time", "Result")
BY_NAME_ONLY = ("spark-cj-type", "spark-cj24")


def compare(dataset, support, repeats):
    """MLlib gets `BENCH_TIMEOUT`, and at least ten minutes."""
    source, theirs = dataset(), BUILD / "mllib.parquet"
    same = json.dumps(settings(DuckDB(BUILD / "spark-scratch", Progress()), "local"))
    commands = {
        "basketry": rules_command(source, support, "0.3", "--engine", "spark"),
        "mllib": peer("mllib", source, theirs, support, "0.3", same),
    }
    ours, other = race(commands, before=clear(DB), repeats=repeats, timeout=max(TIMEOUT, 600)).values()
    assert not ours.failure, ours
    if other.failure:
        theirs = BUILD / "fpgrowth.parquet"
        once(peer("pyfim", "fpgrowth", source, theirs, support, "0.3"), 3600)
    count, differing = check(theirs if other.failure else theirs / "*.parquet")
    assert not differing, f"{differing} rules differ"
    checked = f"the same {count:,} rules as {'pyfim' if other.failure else 'MLlib'}"
    return ours, f"{other} (MLlib)", ratios(ours, other)[0], checked


WORKLOADS = {
    "spark-cj-type": partial(compare, partial(datasets.journey, "product_type"), "0.001", REPEATS),
    "spark-cj24": partial(compare, partial(datasets.journey_times, 24), "0.0002", 1),
}
