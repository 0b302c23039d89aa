"""Association rules on a local Spark session, beside MLlib's FPGrowth with the same settings."""

import json
from functools import partial

from pipeline.engines.duck import DuckDB
from pipeline.engines.spark_session import settings
from pipeline.progress import Progress
from tests.benchmarks import datasets
from tests.benchmarks.measure import BUILD, TIMEOUT, once, peer, ratios
from tests.benchmarks.mining import DB, check, rules_command

HEADER = ("Workload", "basketry on Spark", "MLlib", "Time", "Check")
BY_NAME_ONLY = ("spark-cj-type", "spark-cj24")


def compare(dataset, support):
    source, theirs = dataset(), BUILD / "mllib.parquet"
    DB.unlink(missing_ok=True)
    ours = once(rules_command(source, support, "0.3", "--engine", "spark"), 3600)
    assert not ours.failure, ours
    same = json.dumps(settings(DuckDB(BUILD / "spark-scratch", Progress()), "local"))
    other = once(peer("mllib", source, theirs, support, "0.3", same), max(TIMEOUT, 1.5 * ours.seconds))
    if other.failure:
        return f"{ours.seconds:.0f} s", other, "", ""
    count, differing = check(theirs / "*.parquet")
    assert not differing, f"{differing} rules differ from MLlib's"
    return f"{ours.seconds:.0f} s", f"{other.seconds:.0f} s", ratios(ours, other)[0], f"the same {count:,} rules"


WORKLOADS = {
    "spark-cj-type": partial(compare, partial(datasets.journey, "product_type"), "0.001"),
    "spark-cj24": partial(compare, partial(datasets.journey_times, 24), "0.0002"),
}
