"""Job files, and running them through make."""

import os
import subprocess
import sys
from pathlib import Path

import duckdb
import pytest

import pipeline
from tests.helpers import ROOT, example_job, write

RULES = '[[step]]\ncommand = "rules"\nsource = "my sales/*.csv"\nbasket = "b"\nitem = "i"\n'
EXPORT = '[[step]]\ncommand = "sql"\nquery = "SELECT item FROM items ORDER BY item"\noutput = "items.csv"\n'
DB = "job [1]/basketry.duckdb"


@pytest.fixture(autouse=True)
def _sales(_own_folder):
    write("job [1]/my sales/a.csv", "b,i\n1,tea\n1,jam\n")


def job(*steps):
    return write("job [1]/nightly.toml", "".join(steps))


def test_the_example_job(basketry):
    finished = basketry("run", example_job(), "--db", "demo.duckdb")
    assert finished.out.split()[-1].endswith("shop.html.")
    assert "Sliced bread, Butter and Jam (a family of 3)" in finished.out
    assert all(line[:4].isdigit() for line in finished.err.splitlines())
    segments = pipeline.sql("SELECT DISTINCT segment FROM segments.items", db="demo.duckdb")
    assert len(segments) == len(pipeline.sql("FROM clusters", db="demo.duckdb")) > 2


def test_every_command_can_be_a_step(basketry):
    write("job [1]/points.csv", "x\n1\n2\n9\n")
    write("job [1]/count.sql", "SELECT count(*) AS pairs FROM distances")
    steps = [
        'command = "recommend"\nquery = "SELECT 1 AS b, \'tea\' AS i"\nbasket = "b"\nitem = "i"',
        'command = "recommend"\nitems = ["jam"]',
        'command = "cluster"\nsource = ["points.csv"]\nmethod = "ward"\nk = 3',
        'command = "cut"\nk = 2',
        'command = "assign"\nsource = "points.csv"',
        'command = "distances"\nsource = "points.csv"',
        'command = "sql"\nfile = "count.sql"\nformat = "json"',
    ]
    finished = basketry("run", job(RULES + "min-count = 1\n", *(f"[[step]]\n{step}\n" for step in steps), EXPORT))
    assert '{"pairs": 3}' in finished.out and "{jam} -> {tea}" in finished.out
    assert Path("job [1]/items.csv").read_text() == "item\njam\ntea\n"
    assert pipeline.sql("SELECT list(cluster) FROM assignments", db=DB).item().to_list() == [1, 1, 2]
    assert pipeline.sql("SELECT item FROM recommendations", db=DB).item() == "jam"
    assert len(pipeline.sql("FROM runs", db=DB)) == 6


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (RULES + "min_suport = 0.1\n", "step 2: rules has no key 'min_suport'. Did you mean 'min_support'?"),
        (RULES + "min_support = 5\n", "step 2: --min-support must be"),
        (RULES + 'where = "a >"\n', "step 2: where is not valid SQL"),
        (RULES + 'db = "other.duckdb"\n', "one database"),
        (RULES.replace('"rules"', '"rule"'), "Did you mean 'rules'?"),
        (RULES.replace("my sales", "sails"), "step 2: No file matches"),
        (EXPORT.replace("items.csv", "my sales/items.csv"), "which this job writes"),
        ("[[steps]]\n", "Did you mean 'step'?"),
        ("source = sales.csv", "not valid TOML"),
    ],
)
def test_a_job_is_checked_whole_before_any_work(basketry, text, message):
    finished = basketry("run", job(RULES, text), status=2)
    assert message in finished.err and finished.err.count("\n") == 1


def test_a_job_publishes_all_or_nothing(basketry):
    basketry("run", job(RULES, EXPORT))
    write("job [1]/my sales/a.csv", "b,i\n1,oil\n")
    finished = basketry("run", job(RULES, EXPORT, '[[step]]\ncommand = "cut"\nk = 2\n'), status=2)
    assert "Step 3 of 3: cut" in finished.err.splitlines()[-1]
    assert pipeline.sql("SELECT item FROM items ORDER BY 1", db=DB)["item"].to_list() == ["jam", "tea"]
    assert Path("job [1]/items.csv").read_text() == "item\njam\ntea\n"
    assert sorted(os.listdir("job [1]")) == ["basketry.duckdb", "items.csv", "my sales", "nightly.toml"]


def test_a_user_s_view_and_macro_see_the_job_s_own_tables():
    pipeline.run(job(RULES))
    with duckdb.connect(DB) as connection:
        connection.execute(
            "CREATE MACRO loud(x) AS upper(x); CREATE VIEW shout AS SELECT loud(item) AS item FROM items"
        )
    write("job [1]/my sales/a.csv", "b,i\n1,oil\n")
    pipeline.run(job(RULES, EXPORT.replace("FROM items", "FROM shout")))
    assert Path("job [1]/items.csv").read_text() == "item\nOIL\n"


def runs_again():
    """Whether the project's own `make run` ran the job."""
    arguments = [
        "make",
        "-f",
        ROOT / "Makefile",
        "run",
        "JOB=job [1]/nightly.toml",
        f"VENV={sys.prefix}",
        "-o",
        f"{sys.prefix}/.installed",
    ]
    finished = subprocess.run(arguments, capture_output=True, text=True, timeout=120)
    assert finished.returncode == 0, finished.stderr
    return "publish" in finished.stderr


def test_make_runs_a_job_only_when_something_changed():
    job(
        RULES,
        EXPORT,
        '[[step]]\ncommand = "rules"\nname = "again"\n'
        'query = "SELECT 1 AS b, item AS i FROM main.items"\nbasket = "b"\nitem = "i"\n',
    )
    assert [runs_again(), runs_again()] == [True, False]
    os.utime(write("job [1]/my sales/old #1: $x.csv", "b,i\n2,oil\n"), (0, 0))
    assert [runs_again(), runs_again()] == [True, False]
    write("job [1]/my sales/notes.txt", "no match")
    assert not runs_again()
    for change in (Path("job [1]/my sales/a.csv").unlink, Path("job [1]/nightly.toml").touch, Path(DB).unlink):
        change()
        assert runs_again()
    assert not runs_again()


@pytest.mark.parametrize(
    "source", ['source = "till.duckdb"\ntable = "sales"', 'table = "sales"', 'query = "FROM sales"']
)
def test_a_table_that_the_job_did_not_write_always_counts_as_changed(source):
    for path in (DB, "job [1]/till.duckdb"):
        with duckdb.connect(path) as connection:
            connection.execute("CREATE TABLE sales AS SELECT 1 AS b, 'tea' AS i")
    job(RULES.replace('source = "my sales/*.csv"', source))
    assert [runs_again(), runs_again()] == [True, True]


def test_make_never_runs_a_user_s_own_pipeline_py():
    job(RULES)
    write("pipeline.py", "open('ran', 'w')")
    assert [runs_again(), runs_again(), Path("ran").exists()] == [True, False, False]


@pytest.mark.parametrize(
    ("where", "reruns"),
    [
        ("current_date > DATE '2020-01-01'", True),
        ("year(now()) > 0", True),
        ("is_sold(i)", True),
        ("i <> 'now()'", False),
    ],
)
def test_a_job_that_depends_on_the_clock_or_a_macro(where, reruns):
    with duckdb.connect(DB) as connection:
        connection.execute("CREATE MACRO is_sold(x) AS true")
    job(RULES + f'where = "{where}"\n')
    assert [runs_again(), runs_again()] == [True, reruns]


def test_a_job_whose_tables_were_replaced_runs_again():
    job(RULES)
    assert runs_again()
    pipeline.rules([["a"]], layout="list", db=DB, name="other")
    assert not runs_again()
    pipeline.rules([["a"]], layout="list", db=DB)
    assert [runs_again(), runs_again()] == [True, False]
    with duckdb.connect(DB) as connection:
        connection.execute("DROP VIEW rules")
    assert runs_again()


@pytest.mark.parametrize("folder", ["shop#1", "50% $off", "it's"])
def test_a_job_in_a_folder_of_any_name(folder):
    write(f"{folder}/my sales/a.csv", "b,i\n1,tea\n")
    write(f"{folder}/job.toml", RULES)
    write(
        f"{folder}/Makefile", f"job.stamp:\n\t{sys.executable} -m pipeline run job.toml --deps job.d\n-include job.d\n"
    )
    said = [subprocess.run(["make"], cwd=folder, capture_output=True, text=True, check=True).stderr for _ in range(2)]
    assert ["publish" in each for each in said] == [True, False]


@pytest.mark.parametrize("table", ["'skip.csv'", "read_csv(['sk*.csv'])", "read_csv_auto('skip.csv', header = true)"])
def test_a_file_named_in_a_job_s_sql_is_found_from_the_job(table):
    write("skip.csv", "item\ntea\n"), write("job [1]/skip.csv", "item\njam\n")
    job(RULES + f"where = \"i <> 'é' AND i NOT IN (SELECT item FROM {table})\"\n", EXPORT)
    assert [runs_again(), runs_again()] == [True, False]
    assert Path("job [1]/items.csv").read_text() == "item\ntea\n"
    write("job [1]/skip.csv", "item\noil\n")
    assert runs_again()


def test_a_job_that_fails_prints_no_rows(basketry):
    asking = '[[step]]\ncommand = "sql"\nquery = "SELECT item FROM items"\nformat = "csv"\n'
    assert basketry("run", job(RULES, asking, '[[step]]\ncommand = "cut"\nk = 2\n'), status=2).out == ""
    assert basketry("run", job(RULES, asking), "--quiet").out == "item\njam\ntea\n"


def test_if_changed_says_why_it_ran_or_did_not(basketry):
    def why(*more):
        return basketry("run", path, "--if-changed", *more).err.splitlines()[0].partition(" since ")[2]

    path = job(RULES, EXPORT)
    assert why() == "basketry.duckdb has no record of this job."
    assert why("--threads", 1) == "its last run, so it was not run."
    write("job [1]/my sales/b.csv", "b,i\n2,oil\n")
    assert why().endswith("my sales/b.csv is new.")
    Path("job [1]/items.csv").unlink()
    assert why().endswith("items.csv is gone.")
    pipeline.rules([["a"]], layout="list", db=DB)
    assert why().endswith("has been replaced.")
    assert why("--timezone", "Asia/Tokyo") == "its options are not those of its last run."
    assert pipeline.run(path).has_run
    skipped = pipeline.run(path, if_changed=True)
    assert not skipped.has_run and sorted(skipped.items["item"]) == ["jam", "oil", "tea"]


def test_what_make_builds_from_the_stamp_is_built_only_after_a_run():
    job(RULES)
    stamp = f"job.stamp:\n\t{sys.executable} -m pipeline run nightly.toml --deps job.d\n-include job.d\n"
    write("job [1]/Makefile", f"sent: job.stamp\n\techo once >> sent\n{stamp}")
    for change, times in (
        (str, 1),
        (str, 1),
        (Path("job [1]/my sales/a.csv").touch, 2),
        (Path("job [1]/job.stamp").unlink, 3),
    ):
        change()
        subprocess.run(["make"], cwd="job [1]", capture_output=True, check=True)
        assert Path("job [1]/sent").read_text().count("once") == times
