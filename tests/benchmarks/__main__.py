"""`make bench`: run the named workloads, or all the usual ones, and print a Markdown table for each kind."""

import compileall
import sys

import pipeline
from tests.benchmarks import (
    chance,
    changes,
    clustering,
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


def main(names):
    if "tuning" in names:
        names = [*set(names) - {"tuning"}, *tuning.WORKLOADS]
    known = [name for suite in SUITES for name in suite.WORKLOADS]
    if unknown := set(names) - set(known):
        sys.exit(f"No workload is called {', '.join(unknown)}. There are: {', '.join(known)}.")
    compileall.compile_dir(pipeline.__path__[0], quiet=1)  # As pip has done for the peers.
    for suite in SUITES:
        usual = [name for name in suite.WORKLOADS if name not in getattr(suite, "BY_NAME_ONLY", ())]
        if chosen := [name for name in suite.WORKLOADS if name in (names or usual)]:
            print()
            _row(suite.HEADER)
            _row(["---"] * len(suite.HEADER))
        for name in chosen:
            try:
                found = suite.WORKLOADS[name]()
                for cells in found if suite is jobs else [found]:
                    _row([name, *cells])
            except MissingDataError as error:
                _row([name, f"skipped: {error}"])


def _row(cells):
    print("|", " | ".join(map(str, cells)), "|", flush=True)


main(sys.argv[1:])
