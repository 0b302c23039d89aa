"""`--if-changed`: a job's fingerprint, which is published with its results, and what has changed since."""

import dataclasses
import hashlib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from pipeline.commands import written
from pipeline.jobs import watching
from pipeline.jobs.reading import Job
from pipeline.results import fingerprints
from pipeline.results.database import key
from pipeline.results.workspace import Workspace
from pipeline.secrets import redacted
from pipeline.text import counted
from pipeline.version import __version__

# No result depends on these.
_INCIDENTAL = ("quiet", "show_sql", "threads", "memory_limit", "db")


def why_run(workspace: Workspace, job: Job) -> str | None:
    """None if running the job would change nothing."""
    if job.deps and not job.deps.with_suffix(".stamp").exists():
        return f"there is no {job.deps.with_suffix('.stamp')}"
    with workspace.reading("main") as stored:
        if not (then := fingerprints.stored(workspace, fingerprints.JOBS, str(job.path))):
            return f"{job.db.name} has no record of this job"
        ours = {at for at, entry in stored.entries.items() if entry.is_ours}
        present = {at: list(run) for at, run in workspace.versions().items() if at in ours}
        differences = _differences(then, job, present, _timezones(workspace, job))
        return next(differences, None) or watching.why_always(workspace, job)


def record(workspace: Workspace, job: Job) -> None:
    """Stage the fingerprint of a job whose steps have finished. Its inputs are as they were at its start."""
    versions = workspace.versions()
    own = {key(step.name, table) for step in job.steps for table in written(step)} & workspace.staged.keys()
    fingerprint = {
        "version": __version__,
        "options": _options(job),
        "timezones": _timezones(workspace, job),
        "inputs": job.inputs,
        "outputs": {str(target): _state(draft) for target, draft in workspace.drafts.items()},
        "tables": [[*at, *versions[at]] for at in sorted(own)],
    }
    fingerprints.stage(workspace, fingerprints.JOBS, str(job.path), fingerprint)


def _differences(
    then: fingerprints.Fingerprint, job: Job, tables: dict[tuple[str, str], list[Any]], timezones: list[str]
) -> Iterator[str]:
    if then["version"] != __version__:
        yield f"basketry {then['version']} ran it last"
    changes = [f"{file} is gone" for file in then["inputs"] if file not in job.inputs]
    for file, stamp in job.inputs.items():
        if then["inputs"].get(file) != stamp:
            changes.append(f"{file} {'has changed' if file in then['inputs'] else 'is new'}")
    if changes:
        others = len(changes) - 1
        yield f"{changes[-1]}, with {counted(others, 'other change')}" if others else changes[-1]
    if then["options"] != _options(job):
        yield "its options are not those of its last run"
    if then.get("timezones") != timezones:
        yield "the machine's time zone is not known to be that of its last run"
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


def _timezones(workspace: Workspace, job: Job) -> list[str]:
    """Each step's own, or else the machine's."""
    workspace.engine.use_timezone(None)
    return [step.timezone or workspace.engine.timezone for step in job.steps]


def _state(file: Path) -> list[int] | None:
    """What a rename leaves as it was."""
    return [file.stat().st_size, file.stat().st_mtime_ns] if file.exists() else None


def unfinished_mark(job: Job) -> Path:
    """A file that stays beside the database while a job that requires new data has published, but not yet exported.

    The database cannot tell this, since it is written before the exports.
    """
    db, job_id = job.db.resolve(), hashlib.sha256(bytes(job.path)).hexdigest()[:8]
    return db.with_name(f".{db.name}.{job_id}.unfinished")
