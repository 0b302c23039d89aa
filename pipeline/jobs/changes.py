"""`--if-changed`: a job's fingerprint, which is published with its results, and what has changed since."""

import dataclasses
import hashlib
import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.commands import written
from pipeline.jobs import watching
from pipeline.jobs.reading import Job
from pipeline.results.database import BOOKS, key
from pipeline.results.schema import Table
from pipeline.results.workspace import Workspace
from pipeline.secrets import redacted
from pipeline.statements import name, sql
from pipeline.text import counted
from pipeline.version import __version__

JOBS = Table("jobs", "One row per job file, with a fingerprint of its last run. Its columns may change.", ("job",))
# No result depends on these.
_INCIDENTAL = ("quiet", "show_sql", "threads", "memory_limit", "db")


def why_run(workspace: Workspace, job: Job) -> str | None:
    """None if running the job would change nothing."""
    if job.deps and not job.deps.with_suffix(".stamp").exists():
        return f"there is no {job.deps.with_suffix('.stamp')}"
    with workspace.reading("main") as stored:
        query = sql(
            "SELECT fingerprint FROM $jobs WHERE job = $job", jobs=name(stored.catalog, BOOKS, JOBS.name), job=job.path
        )
        found = workspace.engine.rows(query, is_shown=False) if key(BOOKS, JOBS.name) in stored.entries else []
        if not found:
            return f"{job.db.name} has no record of this job"
        ours = {at for at, entry in stored.entries.items() if entry.is_ours}
        present = {at: list(run) for at, run in workspace.versions().items() if at in ours}
        return next(_differences(json.loads(found[0][0]), job, present), None) or watching.why_always(workspace, job)


def record(workspace: Workspace, job: Job) -> None:
    """Stage the fingerprint of a job whose steps have finished. Its inputs are as they were at its start."""
    versions = workspace.versions()
    own = {key(step.name, table) for step in job.steps for table in written(step)} & workspace.staged.keys()
    fingerprint = {
        "version": __version__,
        "options": _options(job),
        "inputs": job.inputs,
        "outputs": {str(target): _state(draft) for target, draft in workspace.drafts.items()},
        "tables": [[*at, *versions[at]] for at in sorted(own)],
    }
    rows = sql("SELECT $job AS job, $text AS fingerprint", job=job.path, text=json.dumps(fingerprint))
    with workspace.reading("main") as stored:
        if key(BOOKS, JOBS.name) in stored.entries:
            others = name(stored.catalog, BOOKS, JOBS.name)
            rows = sql("$row UNION ALL FROM $others WHERE job <> $job", row=rows, others=others, job=job.path)
        workspace.stage(BOOKS, JOBS, rows, is_shown=False)


def _differences(then: dict[str, Any], job: Job, tables: dict[tuple[str, str], list[Any]]) -> Iterator[str]:
    if then["version"] != __version__:
        yield f"basketry {then['version']} ran it last"
    changes = [f"{file} is gone" for file in then["inputs"] if file not in job.inputs]
    for file, stamp in job.inputs.items():
        if then["inputs"].get(file) != stamp:
            changes.append(f"{file} {'has changed' if file in then['inputs'] else 'is new'}")
    if changes:
        yield changes[-1] + f", with {counted(len(changes) - 1, 'other change')}" * (len(changes) > 1)
    if then["options"] != _options(job):
        yield "its options are not those of its last run"
    for output, state in then["outputs"].items():
        if (now := _state(Path(output))) != state:
            yield f"{output} is {'not as the job wrote it' if now else 'gone'}"
    for schema, table, *run in then["tables"]:
        if tables.get((schema, table)) != run:
            yield f"its table {schema}.{table} has been {'replaced' if (schema, table) in tables else 'dropped'}"


def _options(job: Job) -> str:
    steps = [
        (
            step.command,
            [
                redacted(repr(getattr(step, each.name)))
                for each in dataclasses.fields(step)
                if each.name not in _INCIDENTAL
            ],
        )
        for step in job.steps
    ]
    return hashlib.sha256(repr(steps).encode()).hexdigest()


def _state(file: Path) -> list[int] | None:
    """What a rename leaves as it was."""
    return [file.stat().st_size, file.stat().st_mtime_ns] if file.exists() else None
