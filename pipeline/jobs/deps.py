"""`--deps`: a dependency file for make, and the stamp that it describes."""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import sqlglot
from sqlglot import exp

from pipeline.jobs import changes
from pipeline.jobs.reading import Job, inputs
from pipeline.options import Options
from pipeline.results.tables import writes
from pipeline.sources import paths

# The stored table that each of these commands builds on.
_BUILDS_ON = {"recommend": "rules", "cut": "merges", "assign": "scaling", "report": "runs"}
# make cannot spell other names reliably. The stamp watches those files too.
_SPELLABLE = re.compile(r"[\w./@+, -]+")


@contextmanager
def recording(job: Job, deps: Path) -> Iterator[None]:
    """Write the files once the job has finished, as of its start, so that a change during the run counts."""
    deps.parent.mkdir(parents=True, exist_ok=True)
    patterns = [each for step in job.steps for each in inputs(step) if Path(each) != job.db]
    started, before = time.time_ns(), changes.state([str(job.path), *patterns])
    yield
    stamp = deps.with_suffix(".stamp")
    outputs = [str(job.db), *(str(output) for step in job.steps if (output := getattr(step, "output", None)))]
    files = [str(file[0]) for found in before.values() for file in found or () if int(file[2]) <= started]
    _replace(deps, _rules(stamp, files, is_always_stale=_reads_unwatched(job)))
    _replace(stamp, json.dumps({"inputs": before, "outputs": outputs}))
    os.utime(stamp, ns=(started, started))


def _rules(stamp: Path, files: list[str], *, is_always_stale: bool) -> str:
    target = _spelt(str(stamp))
    named = " \\\n  ".join(_spelt(file) for file in dict.fromkeys(files) if _SPELLABLE.fullmatch(file))
    check = (
        shlex.join([sys.executable, "-m", changes.__name__, str(stamp.absolute())])
        .replace("$", "$$")
        .replace("#", r"\#")
    )
    trigger = "basketry-changed" if is_always_stale else f"$(shell {check} || echo basketry-changed)"
    reason = (
        "reads a database that it did not fill, so it always runs"
        if is_always_stale
        else "also runs when a file comes, goes or is swapped"
    )
    return (
        f"# Written by `basketry run --deps`.\n{target}: {named}\n\n# The job {reason}.\n"
        f"basketry-trigger := {trigger}\n{target}: $(basketry-trigger)\n.PHONY: basketry-changed\n\n"
        + (f"# A deleted source must not stop make.\n{named}:\n" if named else "")
    )


def _reads_unwatched(job: Job) -> bool:
    """Whether any step reads something whose changes no file's time shows, and that no earlier step wrote."""
    written: set[tuple[str, str]] = set()
    for step in job.steps:
        files = [file for each in inputs(step) if Path(each) != job.db for file in paths.expand(each)]
        if "://" in str(getattr(step, "source", "")) or any(paths.format_of(file) == "duckdb" for file in files):
            return True
        own = step.name.lower()
        for schema, table in _tables(step):
            if (schema or own, table) not in written and (
                schema or (own, table) in written or ("main", table) not in written
            ):
                return True
        written |= {(schema, table) for table in writes(step) for schema in (own,)} | (
            {("main", "runs")} if writes(step) else set()
        )
    return False


def _tables(step: Options) -> Iterator[tuple[str, str]]:
    """The schema, if one is given, and the name of each table that a step reads. What cannot be told is `?`."""
    if step.command in _BUILDS_ON:
        yield "" if step.command == "report" else step.name.lower(), _BUILDS_ON[step.command]
    texts = [f"SELECT {text}" for key in ("where", "amount") if (text := getattr(step, key, None))]
    texts += [f"FROM {table}" for table in [getattr(step, "table", None)] if table]
    texts += [query for query in [getattr(step, "query", None)] if query]
    texts += [Path(file).read_text(encoding="utf-8-sig") for file in [getattr(step, "file", None)] if file]
    for text in texts:
        try:
            trees = [tree for tree in sqlglot.parse(text, dialect="duckdb") if tree]
        except sqlglot.errors.SqlglotError:
            yield "", "?"
            continue
        local = {cte.alias.lower() for tree in trees for cte in tree.find_all(exp.CTE)} | (
            {"source"} if getattr(step, "source", None) else set()
        )
        for table in (table for tree in trees for table in tree.find_all(exp.Table)):
            if (table.db or table.name.lower() not in local) and not isinstance(table.this, exp.GenerateSeries):
                yield table.db.lower(), table.name.lower() or "?"


def _spelt(path: str) -> str:
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
