"""How soon the command answers, beside Python with nothing to do but import DuckDB."""

import sys
from functools import partial

import pipeline
from tests.benchmarks.measure import BASKETRY, BUILD, REPEATS, race, ratios

HEADER = ("Workload", "basketry", "Beside it", "Time")
DB = BUILD / "startup.duckdb"


def compare(*arguments):
    BUILD.mkdir(parents=True, exist_ok=True)
    pipeline.rules([["tea", "jam"]], layout="list", db=DB, quiet=True)
    commands = {"basketry": [*BASKETRY, *arguments], "peer": [sys.executable, "-c", "import duckdb"]}
    ours, theirs = race(commands, repeats=5 * REPEATS).values()
    assert not ours.failure, ours
    return ours, f"{theirs} (import duckdb)", ratios(ours, theirs)[0]


WORKLOADS = {"help": partial(compare, "--help"), "select-1": partial(compare, "sql", "select 1", "--db", DB)}
