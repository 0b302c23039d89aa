"""Whether a job reads something whose changes no file's time shows. make must then run it every time."""

from collections.abc import Iterator
from pathlib import Path

import sqlglot
from sqlglot import exp

from pipeline.jobs.reading import Job, inputs
from pipeline.options import Options
from pipeline.results.tables import writes
from pipeline.sources import paths

# The stored table that each of these commands builds on.
_BUILDS_ON = {"recommend": "rules", "cut": "merges", "assign": "scaling"}
_UNKNOWN = ("", "?")

# A schema, which is empty where none is named, and a table.
Place = tuple[str, str]


def reads_unwatched(job: Job) -> bool:
    """Whether any step reads a database, other than the tables that an earlier step wrote."""
    written: set[Place] = set()
    for step in job.steps:
        files = [file for each in inputs(step) if Path(each) != job.db for file in paths.expand(each)]
        if "://" in str(getattr(step, "source", "")) or any(paths.format_of(file) == "duckdb" for file in files):
            return True
        own = step.name.lower()
        for schema, table in _tables(step):
            if written.isdisjoint([(schema, table)] if schema else [(own, table), ("main", table)]):
                return True
        if tables := writes(step):
            written |= {("main", "runs"), *((own, table) for table in tables)}
    return False


def _tables(step: Options) -> Iterator[Place]:
    if step.command == "report":
        yield "", "runs"
    elif step.command in _BUILDS_ON:
        yield step.name.lower(), _BUILDS_ON[step.command]
    given = vars(step)
    texts = [f"SELECT {given[key]}" for key in ("where", "amount") if given.get(key)]
    if given.get("table"):
        texts.append(f"FROM {given['table']}")
    if given.get("query"):
        texts.append(given["query"])
    if given.get("file"):
        texts.append(Path(given["file"]).read_text(encoding="utf-8-sig"))
    for text in texts:
        yield from _named_in(text, has_source=bool(given.get("source")))


def _named_in(text: str, *, has_source: bool) -> list[Place]:
    try:
        trees = [tree for tree in sqlglot.parse(text, dialect="duckdb") if tree]
    except sqlglot.errors.SqlglotError:
        return [_UNKNOWN]
    local = {cte.alias.lower() for tree in trees for cte in tree.find_all(exp.CTE)}
    if has_source:
        local.add("source")
    return [
        (table.db.lower(), table.name.lower()) if table.name else _UNKNOWN
        for tree in trees
        for table in tree.find_all(exp.Table)
        if (table.db or table.name.lower() not in local) and not isinstance(table.this, exp.GenerateSeries)
    ]
