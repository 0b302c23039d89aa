"""Whatever happens to a run, and whoever else has the database open, no result is lost or half written."""

import gzip
import os
import random
import resource
import signal
import stat
import subprocess
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import duckdb
import polars as pl
import pytest

import pipeline
from pipeline import BasketryError, InputError
from pipeline.results import audits, database
from tests.helpers import COMMAND, ROOT, SALES, TABLES, example_job, process, write
from tests.recommending.shoppers import Shape, find, simulate
from tests.sequencing import shops
from tests.sequencing.oracle import ROLES

DB = "shop.duckdb"
FIXTURES = ROOT / "tests" / "fixtures"


def mine(*items, **options):
    return pipeline.rules([items], layout="list", **{"db": DB, **options})


def ask(query):
    with duckdb.connect(DB, read_only=True) as connection:
        return connection.execute(query).fetchall()


def change(statements):
    with duckdb.connect(DB) as connection:
        connection.execute(statements)


def items():
    return [item for (item,) in ask("SELECT item FROM items ORDER BY item")]


@contextmanager
def other_program(statements="SELECT 1", read_only=False):
    """Holds the database open in another process. Yields that process, and a way to ask it questions."""
    script = (
        f"import duckdb, sys\nconnection = duckdb.connect({DB!r}, read_only={read_only})\n"
        "for line in sys.stdin: print(connection.execute(line).fetchall(), flush=True)"
    )
    with subprocess.Popen(
        [sys.executable, "-c", script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True
    ) as other:

        def tell(line):
            print(line, file=other.stdin, flush=True)
            return other.stdout.readline().strip()

        assert tell(statements)
        yield other, tell


def test_every_table_and_column_is_explained():
    pipeline.run(example_job(), db=DB)
    assert ask("SELECT table_name FROM duckdb_tables() WHERE comment IS NULL") == [("format",)]
    unexplained = (
        "SELECT table_name FROM duckdb_columns() WHERE NOT internal AND comment IS NULL AND table_name[1] <> '_'"
    )
    assert set(ask(unexplained)) == {("format",), ("jobs",)}
    assert ask("SELECT run_id, name, command FROM runs ORDER BY 1")[-1] == (7, "segments", "rules")
    assert ask("SELECT parameters ->> 'min_confidence' FROM runs WHERE run_id = 3") == [("0.5",)]


def test_every_table_has_the_types_and_the_key_that_it_declares():
    pipeline.run(example_job(), db=DB)
    rows = {"table": "customers", "id": "customer", "db": DB}
    pipeline.cluster(**rows, k=2, method="ward", name="tree"), pipeline.assign(SALES, db=DB), pipeline.distances(**rows)
    groups = pl.DataFrame({"item": ["Tea"], "aisle": ["drinks"]})
    pipeline.rules(SALES, basket="basket", item="product", hierarchy=groups, max_length=2, db=DB).recommend(
        SALES, basket="basket", item="product"
    )
    pipeline.affinities(SALES, basket="basket", item="product", db=DB)
    pipeline.rules(SALES, layout="attributes", max_length=2, db=DB, name="records")
    shoppers = {"basket": "basket", "item": "product", "customer": "customer", "date": "date", "db": DB}
    pipeline.offers(SALES, **shoppers), pipeline.evaluate(SALES, **shoppers)
    pipeline.rules(SALES, basket="basket", item="product", max_length=2, db=DB, name="other")
    pipeline.compare(SALES, **shoppers, period="3 months")
    find(simulate(0, Shape()), db=DB)
    pipeline.sequences(shops.with_printers(), **ROLES, db=DB)
    for name, table in ((name, table) for name, table in TABLES.items() if table.key):
        name = {"bands": "records.bands", "merges": "tree.merges"}.get(name, name)
        declared = [(column, each.kind) for column, each in table.columns.items()]
        assert not declared or [row[:2] for row in ask(f"DESCRIBE {name}")] == declared
        assert ask(f"SELECT count(*) > 0, count(*) = count(DISTINCT ({', '.join([*table.key, '1'])})) FROM {name}") == [
            (True, True)
        ]


def test_nothing_depends_on_the_order_of_stored_rows():
    points = pl.DataFrame({"z": [1, 2, 9, 30], "a": [700, 5, 100, 2], "m": [0.1, 0.9, 0.2, 0.4]})
    expected = pipeline.cluster(points, k=2, method="ward", db=DB).cut(k=3).assign(points).assignments
    for table in ("scaling", "points", "labels", "centroids", "clusters", "merges"):
        change(
            f"CREATE TEMP TABLE turned AS FROM {table} ORDER BY rowid DESC; "
            f"DELETE FROM {table}; INSERT INTO {table} FROM turned"
        )
    assert pipeline.assign(points, db=DB).assignments.equals(expected)
    assert pipeline.cut(k=3, db=DB).labels.equals(expected)


def test_a_database_of_format_1_opens_whole():
    write(DB, gzip.decompress((FIXTURES / "format-1.duckdb.gz").read_bytes()))
    later = ("highlights", "families", "pairs", "changes", "bands", "neighbours", "offers", "evaluation")
    later += ("segments", "members", "profiles", "sales_lines", "sales_items", "substitutes", "range_review")
    later += ("periods", "bridge", "movers", "forecasts", "forecast_trials", "cohorts")
    later += ("sequences", "next_purchases", "repurchases")
    tables = [table for table in TABLES if not table.startswith("_") and table not in later]
    assert all(len(pipeline.sql(f"FROM {table}", db=DB)) for table in tables)
    assert "run <code>basketry rules</code> again" in pipeline.report(db=DB).read_text()
    assert pipeline.sql("SELECT rule FROM rules WHERE rule_id = 1", db=DB).item() == "{Jam} -> {Tea}"
    assert pipeline.recommend(items="j", db=DB).recommendations["item"].to_list() == ["t"]
    assert pipeline.cut(k=3, db=DB).clusters["size"].to_list() == [2, 1, 1]
    assert len(pipeline.assign(table="customers", db=DB).assignments) == 4
    assert ask("SELECT count(*), count(DISTINCT run_id) FROM runs") == [(8, 8)]


def test_an_earlier_history_gains_the_columns_that_it_lacks():
    write(DB, gzip.decompress((FIXTURES / "format-1.duckdb.gz").read_bytes()))
    before = ask("FROM runs ORDER BY run_id")
    assert pipeline.report(db=DB).exists()
    mine("a", name="later")
    gained = "rows_returned, timezone, paths, rows_reused, last_day, load_id"
    assert ask(f"SELECT * EXCLUDE ({gained}) FROM main.runs ORDER BY run_id")[:-1] == before
    assert ask("SELECT list(rows_returned ORDER BY run_id)[-2:] FROM main.runs") == [([None, 0],)]


def test_a_newer_format_is_refused():
    mine("a")
    change(f"UPDATE _basketry.format SET version = {database.FORMAT_VERSION + 1}")
    for call in (lambda: mine("b"), lambda: pipeline.sql("FROM items", db=DB)):
        with pytest.raises(InputError, match="newer basketry"):
            call()


@pytest.mark.parametrize("content", [b"basket,item\n1,tea\n", b"", b"SQLite format 3\0" + bytes(8000)])
def test_a_file_that_is_no_database_is_left_alone(content):
    write(DB, content)
    with pytest.raises(InputError, match="not a DuckDB database"):
        mine("a")
    assert (Path(DB).read_bytes(), os.listdir()) == (content, [DB])


@pytest.mark.parametrize("own", ["CREATE TABLE Items AS SELECT 7", "CREATE VIEW runs AS SELECT 7"])
def test_a_user_s_table_is_never_replaced(own):
    change(own)
    with pytest.raises(InputError, match=r"did not write.*--name"):
        pipeline.rules("never read.csv", layout="list", db=DB)
    mine("a", name="mine")
    assert ask(f"FROM {own.split()[2]}") == [(7,)]
    assert ask("SELECT name FROM mine.runs") == [("mine",)]


def test_a_result_that_the_user_replaced_is_theirs():
    mine("a")
    change("CREATE OR REPLACE TABLE items AS SELECT 'mine' AS item; CREATE TABLE recommendations AS SELECT 1")
    with pytest.raises(InputError, match=r"main\.items"):
        mine("b")
    change("DROP TABLE items")
    mine("b")
    assert ask("FROM recommendations") == [(1,)]


def test_a_failed_run_leaves_the_results_and_the_history():
    mine("a")
    with pytest.raises(InputError):
        mine("b", consequent="c")
    assert (items(), ask("SELECT count(*) FROM runs"), os.listdir()) == (["a"], [(1,)], [DB])


def test_a_rerun_leaves_no_stale_table():
    def tables():
        return {table for (table,) in ask("SHOW TABLES")}

    points = pl.DataFrame({"x": [1, 2, 9]})
    mine("a", "b", hierarchy=pl.DataFrame({"item": ["a"], "aisle": ["x"]})).recommend([["a"]], layout="list")
    pipeline.cluster(points, k=2, method="ward", db=DB).assign(points)
    assert tables() >= {"recommendations", "item_groups", "merges", "assignments"}
    pipeline.cut(k=3, db=DB)
    assert "assignments" not in tables()
    mine("a")
    pipeline.cluster(points, k=2, db=DB)
    assert not tables() & {"recommendations", "item_groups", "merges", "assignments"}


@pytest.mark.parametrize("has_reader", [False, True])
def test_the_user_s_things_survive(has_reader):
    mine("a", db="real.duckdb")
    mine("z", db="real.duckdb", name="other")
    Path(DB).symlink_to("real.duckdb")
    Path(DB).chmod(0o640)
    own = "CREATE TABLE notes AS SELECT 1; CREATE VIEW best AS SELECT item FROM items; CREATE MACRO twice(x) AS 2 * x"
    with other_program(own) as (writer, _):
        writer.kill()
    assert Path("real.duckdb.wal").stat().st_size
    with other_program(read_only=True) as (reader, _):
        if not has_reader:
            reader.kill(), reader.wait()
        mine("b")
        mine("c")
    assert ask("SELECT (FROM notes), (FROM best), twice(2), (SELECT item FROM other.items)") == [(1, "c", 4, "z")]
    assert Path(DB).is_symlink()
    assert stat.S_IMODE(Path(DB).stat().st_mode) == 0o640


def test_a_reader_keeps_its_snapshot_and_blocks_nothing():
    mine("a")
    with other_program(read_only=True) as (_, tell):
        mine("b")
        assert (tell("SELECT item FROM items"), items()) == ("[('a',)]", ["b"])
    with duckdb.connect(DB, read_only=True):
        mine("c")
    assert (items(), os.listdir()) == (["c"], [DB])


def test_a_free_database_is_changed_in_place():
    mine("a")
    before = Path(DB).stat().st_ino
    mine("b")
    assert Path(DB).stat().st_ino == before


def test_a_writer_is_waited_for_and_keeps_its_work(monkeypatch):
    mine("a")
    write("b.csv", "b\n")
    with other_program("CREATE TABLE notes AS SELECT 1"):
        monkeypatch.setenv("BASKETRY_WAIT", "0.3")
        with pytest.raises(BasketryError, match=r"still has .* open for writing"):
            mine("b")
        monkeypatch.delenv("BASKETRY_WAIT")
        waiting = subprocess.Popen(
            [*COMMAND, "rules", "b.csv", "--layout", "list", "--db", DB, "--quiet"], stderr=subprocess.PIPE
        )
        assert b"Waiting" in waiting.stderr.readline()
    assert waiting.communicate()[1] == b""
    assert (items(), ask("FROM notes")) == (["b"], [(1,)])
    with duckdb.connect(DB), pytest.raises(BasketryError, match="This program has"):
        mine("c")


def test_jobs_on_one_database_all_land():
    write("b.csv", "a,b\n")
    running = [
        subprocess.Popen([*COMMAND, "rules", "b.csv", "--layout", "list", "--db", DB, "--name", f"n{at}", "--quiet"])
        for at in range(4)
    ]
    assert [each.wait() for each in running] == [0] * 4
    assert ask("SELECT count(DISTINCT run_id), count(DISTINCT name) FROM runs") == [(4, 4)]
    assert ask("SELECT count(*) FROM n0.rules, n1.rules, n2.rules, n3.rules") == [(16,)]


def sales(tag):
    """Enough baskets that DuckDB writes their blocks before it commits, as it does in a large run."""
    duckdb.execute(
        f"COPY (SELECT '{tag}' || i // 2 AS b, '{tag}' || i % 6 AS i FROM range(300000) t(i)) TO '{tag}.parquet'"
    )
    steps = (
        f'[[step]]\ncommand = "rules"\nname = "{name}"\nsource = "{tag}.parquet"\nbasket = "b"\nitem = "i"\n'
        for name in ("main", "second")
    )
    return write(f"{tag}.toml", f'db = "{DB}"\n' + "".join(steps))


def whole():
    """The one tag that every table has."""
    parts = (
        f"SELECT item[1] FROM {s}.items UNION SELECT basket[1] FROM {s}.transactions UNION SELECT rule[2] "
        f"FROM {s}.rules"
        for s in ("main", "second")
    )
    ((tag,),) = ask(
        " UNION ".join(
            [*parts, "SELECT (parameters ->> 'source')[-9] FROM runs WHERE run_id = (SELECT max(run_id) FROM runs)"]
        )
    )
    assert ask("SELECT (SELECT count(*) FROM second.transactions), (SELECT count(*) % 2 FROM runs), (FROM notes)") == [
        (150_000, 0, 1)
    ]
    return tag


@pytest.mark.parametrize("has_reader", [False, True])
def test_kills_at_any_moment(has_reader):
    jobs, rng = {tag: sales(tag) for tag in "xy"}, random.Random(has_reader)
    pipeline.run(jobs["x"])
    change("CREATE TABLE notes AS SELECT 1")
    for attempt in range(int(os.environ.get("KILLS", 5))):
        other = "y" if whole() == "x" else "x"
        with other_program(read_only=True) as (reader, _):
            if not has_reader:
                reader.kill(), reader.wait()
            with subprocess.Popen(
                [*COMMAND, "run", jobs[other]], stderr=subprocess.PIPE, stdout=subprocess.DEVNULL
            ) as running:
                # Three kills in four fall after the last step, while the results are being published.
                for _ in range(2 if attempt % 4 else 0):
                    next(line for line in running.stderr if b"tables:" in line)
                time.sleep(rng.uniform(0, 0.45 if attempt % 4 else 1.5))
                running.send_signal(signal.SIGINT if attempt % 3 == 2 else signal.SIGKILL)
                assert attempt % 4 == 0 or b"Traceback" not in running.stderr.read()
    whole()
    pipeline.run(jobs["y"])
    assert whole() == "y"
    assert {each for each in os.listdir() if not each.endswith((".toml", ".parquet"))} == {DB}


@pytest.mark.parametrize(("has_reader", "room"), [(False, -500_000), (False, 300_000), (True, -500_000), (True, 0)])
def test_a_write_that_runs_out_of_space(has_reader, room):
    pipeline.run(sales("x"))
    change("CREATE TABLE notes AS SELECT 1")
    most = Path(DB).stat().st_size + room
    job = sales("y")
    with other_program(read_only=True) as (reader, _):
        if not has_reader:
            reader.kill(), reader.wait()
        finished = process(
            "run", job, "--quiet", preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (most, most))
        )
    assert (finished.returncode, whole()) in [(1, "x"), (0, "y")], finished.stderr
    assert "no room" in finished.stderr and "Traceback" not in finished.stderr
    pipeline.run(job)
    assert whole() == "y"


def test_running_out_of_memory_loses_nothing():
    mine("a")
    with pytest.raises(BasketryError, match="ran out of memory"):
        pipeline.rules(
            query="SELECT list(i::VARCHAR) AS items FROM range(100000000) t(i)",
            layout="list",
            db=DB,
            memory_limit="300MB",
        )
    assert (items(), os.listdir()) == (["a"], [DB])


@pytest.mark.parametrize(
    ("audit", "damage"),
    [
        ("support_within_subsets", "UPDATE subsets_2 SET count = subset_count + 1"),
        ("measures_in_range", "UPDATE _staged._rules SET count = count + 9999"),
        ("one_label_per_row", "DELETE FROM _staged.labels WHERE id = '2'"),
        ("one_label_per_row", "UPDATE _staged.labels SET id = NULL WHERE id = '2'"),
        ("sums_of_squares_add_up", "UPDATE _staged.scores SET bss = bss * 1.0001"),
        ("sums_of_squares_add_up", "UPDATE _staged.labels SET distance = distance + 0.01"),
    ],
)
def test_each_audit_can_fail(audit, damage, monkeypatch):
    run = audits.run

    def damaged(workspace, *arguments, **options):
        if arguments == (audit,):
            workspace.engine.connection.execute(damage)
        run(workspace, *arguments, **options)

    monkeypatch.setattr(audits, "run", damaged)
    with pytest.raises(BasketryError, match=f"failed the audit {audit}"):
        mine("a", "b") if "label" not in audit and "squares" not in audit else pipeline.cluster(
            SALES, features="price", k=2, db=DB
        )
    assert os.listdir() == []
