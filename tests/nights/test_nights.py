"""What `--incremental` reads, reuses and says. `night` checks every result against a fresh run."""

import os
import random
import shutil
import signal
import subprocess
import time
from datetime import date, timedelta
from pathlib import Path

import duckdb
import polars as pl
import pytest

import pipeline
from tests.helpers import COMMAND, tuned, write
from tests.nights.comparing import DB, EAGER, night, reused

COLUMNS = {"basket": "b", "item": "i", "min_count": 3}


def deliver(day, rows=40, *, start=None, also=""):
    """A file of baskets of two or three lines."""
    chance, first = random.Random(day), day * 10_000 if start is None else start
    lines = [
        f"{date(2024, 1, 1) + timedelta(day)},{first + at * 2 // 5},{chance.choice('abcdef')},1.5\n"
        for at in range(rows)
    ]
    return write(f"sales/2024-{day:03}.csv", "d,b,i,p\n" + "".join(lines) + also)


def test_only_what_has_changed_is_read():
    deliver(1), deliver(2), deliver(3)
    assert "Read 3 of 3 files. Added 120 lines, reused 0 and removed 0." in repr(night("sales", **COLUMNS))
    deliver(4)
    assert "Read 1 of 4 files. Added 40 lines, reused 120 and removed 0." in repr(result := night("sales", **COLUMNS))
    assert (reused(result), result.notices) == (120, [])
    assert "Read 0 of 4 files" in repr(night("sales", **COLUMNS | {"min_count": 1}))
    deliver(1).unlink(), deliver(2, 30), Path("sales/2024-003.csv").rename("sales/third.csv")
    assert "Read 2 of 3 files. Added 30 lines, reused 80 and removed 80." in repr(night("sales", **COLUMNS))


def test_a_correction_that_keeps_a_file_s_size_and_time():
    deliver(1), (status := (file := deliver(2)).stat())
    night("sales", **COLUMNS)
    file.write_text(file.read_text().replace(",a,", ",z,"))
    os.utime(file, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert "z" in night("sales", **COLUMNS).items["item"]


def test_one_large_file_is_compared_day_by_day():
    def rewrite(*days):
        pl.concat(pl.read_csv(deliver(*day)) for day in days).sample(fraction=1, shuffle=True).write_csv("all.csv")
        return night("all.csv", date="d", **COLUMNS)

    rewrite([1], [2], [3])
    assert "Added 70 lines, reused 80 and removed 40." in repr(rewrite([1], [2, 30], [3], [4]))
    night("all.csv", **COLUMNS), write("all.csv", deliver(5).read_text())
    assert "no --date by which to tell where" in night("all.csv", **COLUMNS).notices[0]


def test_a_server_sends_only_the_days_that_changed(server):
    from adbc_driver_postgresql import dbapi

    def change(statement):
        with dbapi.connect(server[0], autocommit=True) as connection, connection.cursor() as cursor:
            cursor.execute(statement)

    def mined():
        return night(server[0], table="nights", date="d", window="4 days", where="i <> 6", amount="p", **COLUMNS)

    lines = "SELECT timestamp '2024-01-01' + n * interval '30 min' AS d, n / 3 AS b, n * n % 7 AS i, 1.25 AS p FROM"
    change(f"CREATE TABLE nights AS {lines} generate_series(0, 239) AS n")
    assert "Read 5 of 5 days" in repr(mined())
    assert "Read 0 of 5 days" in repr(mined())
    change(f"INSERT INTO nights {lines} generate_series(240, 287) AS n")
    change("UPDATE nights SET p = 1.26 WHERE b = 40")
    assert "Read 2 of 6 days. Added 96 lines, reused 96 and removed 96." in repr(mined())
    sent = [line for line in server[2].read_text(errors="replace").splitlines() if "WITH ORDINALITY" in line][-1]
    assert "ARRAY['2024-01-03', '2024-01-06']" in sent
    change("DELETE FROM nights WHERE d >= '2024-01-06'")
    assert "Read 1 of 5 days" in repr(mined())  # The window has gone back.
    change("DROP TABLE nights")


@pytest.mark.parametrize(
    ("options", "why"),
    [
        ({"query": "SELECT b, i FROM source QUALIFY count(*) OVER (PARTITION BY i) > 15"}, "--query looks across rows"),
        ({"query": "SELECT min(b) AS b, i FROM source GROUP BY i, d"}, "--query looks across rows"),
        ({"query": "FROM source ORDER BY b DESC, i LIMIT 50"}, "--query looks across rows"),
        ({"where": "b > (SELECT avg(b) FROM source)"}, "--where looks across rows"),
        ({"where": "d < current_date"}, "--where depends on the clock"),
        ({"layout": "attributes", "item": None, "basket": None, "bands": 0}, "--layout attributes can depend"),
    ],
)
def test_where_reuse_is_unsound_all_is_read_and_the_log_says_why(options, why):
    for day in (1, 2, 3):
        deliver(day)
        result = night("sales", **COLUMNS | options)
    assert why in result.notices[-1] and reused(result) == 0


def test_a_macro_may_change_or_hide_a_table():
    deliver(1), deliver(2)
    for unsold in "ab":
        with duckdb.connect(DB) as connection:
            connection.execute(f"CREATE OR REPLACE MACRO is_sold(x) AS x <> '{unsold}'")
        result = pipeline.rules("sales", where="is_sold(i)", incremental=True, db=DB, **COLUMNS)
        assert unsold not in result.items["item"] and len(result.items) == 5 and "is_sold" in result.notices[0]


def test_other_options_start_afresh():
    deliver(1), deliver(2)
    night("sales", **COLUMNS)
    assert night("sales", where="i <> 'a'", **COLUMNS).notices == [
        "--incremental starts afresh, since --where is not as in the last run."
    ]
    assert reused(night("sales", where="i <> 'a'", exclude="b", **COLUMNS)) > 0


@pytest.mark.parametrize(
    "damage", ["DROP TABLE _rules_split", "DELETE FROM _rules_pieces WHERE rowid = 3", "DELETE FROM _rules_memo"]
)
def test_kept_tables_that_someone_has_damaged(damage):
    deliver(1), deliver(2)
    night("sales", **COLUMNS)
    with duckdb.connect(DB) as connection:
        connection.execute(damage)
    assert "has been deleted" in night("sales", **COLUMNS).notices[0]


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("25/01/2024;1;a;2\n", "03/02/2024;2;a;2\n"),  # Alone, the day could be the month.
        ("25/01/2024;1;a;2,5\n", "26/01/2024;2;a;1,250\n"),
        ("01/25/2024;1;a;2\n", "26/01/2024;2;a;2\n"),  # Each is clear alone, and together they are refused.
        ("25/01/2024;1;a;2.5\n", "26/01/2024;2;a;2,5\n"),
    ],
)
def test_a_new_file_is_read_as_it_would_be_among_the_others(old, new):
    for name, line in {"old": old, "new": new}.items():
        write(f"sales/{name}.csv", f"d;b;i;p\n{line}{line.replace(';a;', ';b;')}")
        night("sales", basket="b", item="i", date="d", window="1 year", amount="p")


@pytest.mark.parametrize("fault", ["copy", "restart"])
def test_a_faulty_delivery_is_refused_as_a_fresh_run_refuses_it(fault):
    deliver(1, start=1)
    night("sales", amount="p", **COLUMNS)
    shutil.copy("sales/2024-001.csv", "sales/again.csv") if fault == "copy" else deliver(2, start=1)
    assert night("sales", amount="p", **COLUMNS) is None


def test_an_itemset_that_rises_through_the_margin(capfd):
    deliver(1, 400, also="".join(f"2024-01-02,{at},{item},1\n" for at in range(7) for item in "xyz"))
    options = COLUMNS | {"min_count": 12, "amount": "p"}
    assert "x" not in night("sales", **options).itemsets["items"].explode()
    deliver(2, 20, also="".join(f"2024-01-03,{at},{item},2\n" for at in range(7, 12) for item in "xyz"))
    result = night("sales", show_sql=True, **options)
    assert result.sql("SELECT count, revenue FROM rules WHERE rule = '{x, y} -> {z}'").row(0) == (12, 51)
    incremental = capfd.readouterr().err.partition("_rules_memo")[2]
    assert "candidate_totals" in incremental and "_work.baskets" not in incremental


def test_a_margin_that_would_explode_is_given_up():
    deliver(1, also="".join(f"2024-01-02,{at},w{item},1\n" for at in range(4) for item in range(12)))
    for day in (2, 3):
        deliver(day)
        night("sales", **COLUMNS | {"min_count": 5, "max_itemsets": 2000})
    kept = pipeline.sql("SHOW TABLES", db=DB)["name"]
    assert "_rules_too_large" in kept and "_rules_itemsets" not in kept


def test_later_steps_of_a_job_see_the_whole_history(basketry):
    step = '[[step]]\ncommand = "rules"\nsource = "sales"\nbasket = "b"\nitem = "i"\nincremental = true\ndate = "d"\n'
    count = '[[step]]\ncommand = "sql"\nquery = "SELECT count(*) FROM transactions"\nformat = "csv"\n'
    others = '[[step]]\ncommand = "compare"\nname = "other"\nagainst = "main"\n[[step]]\ncommand = "report"\n'
    job = write("j.toml", step + count + step + 'window = "2 days"\n' + count + step + 'name = "other"\n' + others)
    for day in (1, 2, 3, 4):
        deliver(day)
        assert basketry("run", job, "--quiet").out.split()[1::2] == [str(16 * day), str(16 * min(day, 2))]
        assert pipeline.sql("SELECT count(*) FROM transactions").item() == 16 * min(day, 2)


def test_a_run_without_it_leaves_nothing_kept():
    deliver(1)
    first = night("sales", **COLUMNS)
    pipeline.rules("sales", db=DB, **COLUMNS)
    assert not [each for each in pipeline.sql("SHOW TABLES", db=DB)["name"] if each.startswith("_rules_")]
    with pytest.raises(pipeline.InputError, match="later run has replaced"):
        len(first.transactions)


def test_the_file_stops_growing_under_a_window():
    sizes, chance = [], random.Random(0)
    for day in range(16):
        items = {"i": [chance.getrandbits(12) for _ in range(100_000)], "d": date(2024, 1, 1) + timedelta(day)}
        Path("sales").mkdir(exist_ok=True)
        pl.DataFrame(items).with_columns(b=pl.int_range(pl.len()) // 4 + day * 10**6).write_parquet(
            f"sales/{day}.parquet"
        )
        tuned("sales", EAGER, basket="b", item="i", date="d", window="3 days", incremental=True, db=DB)
        sizes.append(Path(DB).stat().st_size)
    assert max(sizes[10:]) <= 1.1 * max(sizes[:10])


def test_kills_leave_the_old_state_or_the_new():
    chance, options = random.Random(1), {"date": "d", "window": "3 days", "amount": "p", **COLUMNS}
    flags = [word for key, value in options.items() for word in (f"--{key.replace('_', '-')}", str(value))]
    for day in range(int(os.environ.get("KILLS", 6))):
        deliver(day, 4000)
        command = [*COMMAND, "rules", "sales", *flags, "--incremental", "--db", DB]
        with subprocess.Popen(command, stderr=subprocess.PIPE, stdout=subprocess.DEVNULL) as running:
            next(line for line in running.stderr if (b"keep:" if day % 3 else b"read:") in line)
            time.sleep(chance.uniform(0, 0.15))
            running.send_signal(signal.SIGKILL if day % 4 else signal.SIGINT)
        assert night("sales", **options).notices == []


def test_a_fortnight_of_online_retail(public):
    files = sorted((public / "online-retail").glob("*.csv.gz"))
    options = {"basket": "InvoiceNo", "item": "StockCode", "label": "Description", "amount": "Quantity * UnitPrice"}
    options |= {"date": "InvoiceDate", "window": "3 months", "min_support": 0.02}
    for last in (-12, -11, -10, -5):
        result = night(files[-90:last], **options)
    assert reused(result) > 100_000 and len(result.rules) > 10
