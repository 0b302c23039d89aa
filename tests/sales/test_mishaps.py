"""Kills, full disks and rival runs during a load lose nothing."""

import os
import random
import resource
import signal
import subprocess
import time
from pathlib import Path

import duckdb
import pytest

import pipeline
from tests.helpers import COMMAND, process

DB, LINES = "basketry.duckdb", 300_000


def deliver(day):
    """Enough baskets that DuckDB writes their blocks before it commits, as it does in a large load."""
    Path("sales").mkdir(exist_ok=True)
    columns = (
        f"{day} * {LINES} + i // 2 AS b, hash(i) % 50 AS i, {day} || '-' || i // 2 % 900 AS who, i % 7 + 1 AS paid"
    )
    query = f"SELECT {columns}, DATE '2024-01-01' + {day} AS day FROM range({LINES}) t(i)"
    duckdb.execute(f"COPY ({query}) TO 'sales/{day}.parquet'")


@pytest.fixture(autouse=True)
def _loaded(_own_folder):
    """Each load adds a day and, by its window, removes one."""
    deliver(1), deliver(2)
    pipeline.load("sales", basket="b", item="i", customer="who", amount="paid", date="day", window="2 days", db=DB)


def last_day():
    """That of every table, which must be whole."""
    with duckdb.connect(DB, read_only=True) as db:
        lines = db.execute(
            "SELECT count(*), count(customer), sum(amount), min(date), max(date) FROM sales_lines"
        ).fetchone()
        items = db.execute("SELECT sum(amount), min(first_day), max(last_day) FROM sales_items").fetchone()
        (recorded,) = db.execute("SELECT arg_max(last_day, run_id) FROM runs").fetchone()
    assert lines == (2 * LINES, 2 * LINES, *items) and items[-1] == recorded
    return recorded.day - 1


def test_kills_at_any_moment():
    chance, day = random.Random(0), 2
    for attempt in range(int(os.environ.get("KILLS", 6))):
        if last_day() == day:
            deliver(day := day + 1)
        with subprocess.Popen([*COMMAND, "load"], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as running:
            # Two kills in three fall while the load is being published.
            next(line for line in running.stderr if (b"keep:" if attempt % 3 else b"read:") in line)
            time.sleep(chance.uniform(0, 0.2))
            running.send_signal(signal.SIGKILL if attempt % 2 else signal.SIGINT)
        assert last_day() in (day - 1, day)
    pipeline.load()
    assert last_day() == day and sorted(os.listdir()) == [DB, "sales"]


@pytest.mark.parametrize("room", [-500_000, 100_000])
def test_a_full_disk(room):
    deliver(3)
    most = Path(DB).stat().st_size + room
    finished = process("load", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most)))
    assert (finished.returncode, last_day()) in [(1, 2), (0, 3)], finished.stderr
    assert "no room" in finished.stderr and "Traceback" not in finished.stderr
    pipeline.load()
    assert last_day() == 3


def test_rival_runs_take_turns_so_a_day_is_added_once():
    deliver(3)
    commands = [["load"], ["customers"], ["load"]]
    running = [subprocess.Popen([*COMMAND, *each, "--quiet"], stderr=subprocess.DEVNULL) for each in commands]
    assert [each.wait() for each in running] == [0, 0, 0]
    pipeline.load()
    assert last_day() == 3 and pipeline.sql("SELECT sum(frequency) FROM customers").item() == LINES
