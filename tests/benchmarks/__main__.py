"""`make bench`: run the named workloads or suites, or all the usual workloads, and record their figures."""

import compileall
import os
import sys

import pipeline
from tests.benchmarks import (
    chance,
    changes,
    clustering,
    explore,
    figures,
    findings,
    forecasts,
    growth,
    jobs,
    loading,
    mining,
    nights,
    offers,
    operations,
    sequences,
    spark,
    startup,
    substitutes,
    suggestions,
    tuning,
    warehouse,
)
from tests.benchmarks.datasets import MissingDataError

SUITES = [
    explore,
    jobs,
    loading,
    mining,
    nights,
    warehouse,
    findings,
    changes,
    chance,
    suggestions,
    offers,
    substitutes,
    sequences,
    forecasts,
    clustering,
    startup,
    operations,
    growth,
    tuning,
    spark,
]


SUITE_OF = {name: suite for suite in SUITES for name in suite.WORKLOADS}
GROUPS = {"explore": explore.WORKLOADS, "startup": startup.WORKLOADS, "tuning": tuning.WORKLOADS}
IS_RECORDING = os.environ.get("BENCH_RECORD") != "no"


def chosen(names):
    wanted = {each for name in names for each in GROUPS.get(name, [name])}
    if unknown := wanted - SUITE_OF.keys():
        sys.exit(f"No workload is called {', '.join(unknown)}. There are: {', '.join([*GROUPS, *SUITE_OF])}.")
    usual = {name for name, suite in SUITE_OF.items() if name not in getattr(suite, "BY_NAME_ONLY", ())}
    return [name for name in SUITE_OF if name in (wanted or usual)]


def run(name):
    suite = SUITE_OF[name]
    rows = figures.rows_of(suite.HEADER, suite.WORKLOADS[name]())
    for row in rows:
        print(name, *(f"{heading}: {cell}" for heading, cell in row.items()), sep=" | ", flush=True)
    if IS_RECORDING:
        figures.record(name, rows)


def main(names):
    compileall.compile_dir(pipeline.__path__[0], quiet=1)  # As pip has done for the peers.
    for name in chosen(names):
        try:
            run(name)
        except MissingDataError as error:
            print(name, f"skipped: {error}", sep=" | ", flush=True)
    if IS_RECORDING:
        print(f"The figures are in {figures.FILE}. To put them in the manual: python -m tests.write_docs")


main(sys.argv[1:])
