"""The manual's examples run, and it leaves nothing out."""

import dataclasses
import os
import re
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import duckdb
import polars as pl
import pytest

import pipeline
from pipeline.options.common import DEFAULT_DB
from pipeline.options.fields import flag
from tests import write_docs
from tests.benchmarks import figures
from tests.helpers import OPTIONS, ROOT, example_job, process, write

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
MANUAL = "\n".join(page.read_text() for page in PAGES)


def blocks(page, language):
    return re.findall(rf"(?ms)^```{language}\n(.*?)^```", page.read_text())


def squeezed(text):
    return {" ".join(line.split()) for line in text.splitlines()}


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "(?:sh|python)")], ids=lambda page: page.name)
def test_examples_run(page):
    shutil.copytree(ROOT / "sql", "sql")
    example_job()
    steps = re.findall(r"(?ms)^```(sh|toml)\n(.*?)^```", page.read_text())
    shell = "".join(text if kind == "sh" else f"cat > job.toml <<'END'\n{text}END\n" for kind, text in steps)
    # The tests already run inside the environment that these lines would make.
    shell = re.sub(r"(?m)^(make|source|pip) (?!=).*$", "", shell)
    environment = {**os.environ, "PATH": f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"}
    printed = ""
    for command in (["bash", "-euc", shell], [sys.executable, "-c", "".join(blocks(page, "python"))]):
        finished = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=300)
        assert finished.returncode == 0, finished.stderr
        printed += finished.stdout
    assert "No rules" not in printed and "(0 rows)" not in printed
    if page.name == "guide.md":
        assert squeezed("".join(each for other in PAGES for each in blocks(other, "output"))) <= squeezed(printed)


def test_a_program_sees_new_results_only_when_it_has_closed_every_connection():
    def mine(item):
        process("rules", write("s.csv", f"{item},jam\n"), "--layout", "list").check_returncode()

    def seen():
        with duckdb.connect(DEFAULT_DB, read_only=True) as connection:
            return connection.sql("SELECT max(item) FROM items").fetchall()[0][0]

    mine("oil")
    with duckdb.connect(DEFAULT_DB, read_only=True):
        mine("tea")
        assert (seen(), pipeline.sql("SELECT max(item) FROM items").item()) == ("oil", "tea")
    assert seen() == "tea"


def test_the_measures_that_the_manual_works_by_hand():
    baskets = [["milk", "tea", "jam"]] * 2 + [["milk", "oil", "ham"], ["milk", "oil", "egg"], ["milk"]] + [["fuel"]] * 5
    query = "SELECT rule, support, confidence, lift, round(adjusted_lift, 2) FROM rules WHERE antecedent = ['tea']"
    rules = pipeline.rules(baskets, layout="list").sql(query).rows()
    assert rules == [("{tea} -> {jam}", 0.2, 1, 5, 2.57), ("{tea} -> {milk}", 0.2, 1, 2, 1)]
    scores = pipeline.cluster(pl.DataFrame({"x": [1, 3, 7, 9]}), k=2, scale="none").scores
    assert scores.select("wss", "bss", "tss", pl.col("silhouette").round(2)).row(0) == (4, 36, 40, 0.66)


def test_every_option_is_documented_and_every_documented_option_exists():
    flags = {flag(field.name) for kind in OPTIONS.values() for field in dataclasses.fields(kind) if field.kw_only}
    assert set(re.findall(r"(?<![\w-])--[a-z][a-z-]*", MANUAL)) - {"--help"} == flags


@pytest.mark.parametrize("page", write_docs.PAGES, ids=lambda page: page.name)
def test_the_generated_pages_are_up_to_date(page):
    assert page.read_text() == write_docs.PAGES[page](page.read_text()), "Run python -m tests.write_docs"


def test_recorded_figures_replace_only_their_own_workload_s_on_the_page(monkeypatch):
    monkeypatch.setattr(figures, "FILE", Path(write("figures.json", '{"a": [{"Time": "1"}], "b": [{"Time": "2"}]}')))
    page = "| Name | What | Time |\n| --- | --- | --- |\n| `a` | Tea | 0 |\n|  |  | 0 |\n| `b` | Jam | 0 |\n"
    figures.record("b", figures.rows_of(("Workload", "Job", "Time"), [("bare", 3), ("money", 4)]))
    assert write_docs.benchmarks(page).splitlines()[2:] == ["| `a` | Tea | 1 |", "| `b` | Jam | 3 |", "|  |  | 4 |"]


def test_the_help_ends_with_the_options_that_few_need(basketry):
    everyday, rare = basketry("rules", "--help").out.split("\nRarely needed:\n")
    first, last = (set(re.findall(r"(?m)^  (--[a-z-]+)", each)) for each in (everyday, rare))
    assert {"--min-support", "--basket", "--where", "--db"} <= first
    assert {"--max-itemsets", "--trust", "--fill", "--encoding", "--spark", "--show-sql"} <= last
    assert not re.search(r"(?m)^\S", rare)


def test_the_help_groups_the_commands_and_its_examples_run(basketry):
    os.chdir(example_job().parent)
    for name, months in (("earlier", "<= 6"), ("later", "> 6")):
        pipeline.rules(
            "sales.csv", basket="basket", item="product", where=f"month(date) {months}", db=DEFAULT_DB, name=name
        )
    shown = basketry("--help").out
    assert re.findall(r"(?m)^(\w[\w ]+):$", shown)[1:4] == ["Start here", "What sells together", "Suggestions"]
    examples = re.findall(r"(?m)^ +basketry (.*)$", shown)
    assert [each.split()[0] for each in examples] == list(OPTIONS)
    for example in examples:
        assert example in basketry(example.split()[0], "--help").out
        assert basketry(*shlex.split(example)).out


def anchors(page):
    return {
        re.sub(r"[^\w -]", "", each).lower().replace(" ", "-") for each in re.findall(r"(?m)^#+ (.*)", page.read_text())
    }


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\(([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / file if file else page
        assert target.exists() and (not anchor or anchor in anchors(target)), (file, anchor)


def test_the_sample_is_what_its_script_writes():
    subprocess.run([sys.executable, shutil.copy(ROOT / "data/generate.py", ".")], check=True)
    assert Path("sales.csv").read_bytes() == (ROOT / "data/sales.csv").read_bytes()
