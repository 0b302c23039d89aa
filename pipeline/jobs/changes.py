"""`--if-changed`: a job's fingerprint, which is published with its results, and what has changed since."""

import dataclasses
import hashlib
from collections.abc import Iterator
from pathlib import Path

from pipeline.commands import tables_written
from pipeline.jobs import depfile, untracked
from pipeline.jobs.reading import Job
from pipeline.results import fingerprints
from pipeline.results.database import key_of
from pipeline.results.versions import Versions
from pipeline.results.workspace import Workspace
from pipeline.secrets import redacted
from pipeline.text import counted
from pipeline.version import __version__

# No result depends on these.
_INCIDENTAL_OPTIONS = ("quiet", "show_sql", "threads", "memory_limit", "db")


def reason_to_run(workspace: Workspace, job: Job) -> str | None:
    """Say why the job must run, or return None if running it would change nothing."""
    if job.depfile and not (stamp := depfile.stamp_path(job.depfile)).exists():
        return f"there is no {stamp}"
    with workspace.reading("main") as catalog:
        if not (last := fingerprints.read(workspace, fingerprints.JOBS, str(job.path))):
            return f"{job.db.name} has no record of this job"
        ours = {table_key for table_key, entry in catalog.entries.items() if entry.is_ours}
        versions = {table_key: version for table_key, version in workspace.versions().items() if table_key in ours}
        differences = _differences(last, job, versions, _timezones(workspace, job))
        return next(differences, None) or untracked.reason_to_run(workspace, job)


def stage_fingerprint(workspace: Workspace, job: Job) -> None:
    """Stage the fingerprint of a job whose steps have finished. Its inputs are as they were at its start."""
    versions = workspace.versions()
    staged = {
        key_of(step.name, table) for step in job.steps for table in tables_written(step)
    } & workspace.staged.keys()
    fingerprint = {
        "version": __version__,
        "options": _hash_options(job),
        "timezones": _timezones(workspace, job),
        "inputs": job.inputs,
        "outputs": {str(target): _size_and_time(draft) for target, draft in workspace.outputs.drafts.items()},
        "tables": [[*table_key, *versions[table_key]] for table_key in sorted(staged)],
    }
    fingerprints.stage(workspace, fingerprints.JOBS, str(job.path), fingerprint)


def _differences(last: fingerprints.Fingerprint, job: Job, versions: Versions, timezones: list[str]) -> Iterator[str]:
    """Describe each way in which the job differs from the fingerprint of its last run."""
    if last["version"] != __version__:
        yield f"basketry {last['version']} ran it last"
    changes = [f"{file} is gone" for file in last["inputs"] if file not in job.inputs]
    for file, stamp in job.inputs.items():
        if last["inputs"].get(file) != stamp:
            changes.append(f"{file} {'has changed' if file in last['inputs'] else 'is new'}")
    if changes:
        others = len(changes) - 1
        yield f"{changes[-1]}, with {counted(others, 'other change')}" if others else changes[-1]
    if last["options"] != _hash_options(job):
        yield "its options are not those of its last run"
    if last.get("timezones") != timezones:
        yield "the machine's time zone is not known to be that of its last run"
    for output, state in last["outputs"].items():
        if (now := _size_and_time(Path(output))) != state:
            yield f"{output} is {'not as the job wrote it' if now else 'gone'}"
    for schema, table, *version in last["tables"]:
        if versions.get((schema, table)) != tuple(version):
            yield f"its table {schema}.{table} has been {'replaced' if (schema, table) in versions else 'dropped'}"


def _hash_options(job: Job) -> str:
    """Hash the options of all the steps. Stored fingerprints hold this hash, so the hashed text must keep its form."""
    steps = []
    for step in job.steps:
        keys = [field.name for field in dataclasses.fields(step) if field.name not in _INCIDENTAL_OPTIONS]
        steps.append((step.command, [redacted(repr(getattr(step, key))) for key in keys]))
    return hashlib.sha256(repr(steps).encode()).hexdigest()


def _timezones(workspace: Workspace, job: Job) -> list[str]:
    """List the time zone of each step: its own, or else the machine's."""
    workspace.engine.use_timezone(None)
    return [step.timezone or workspace.engine.timezone for step in job.steps]


def _size_and_time(file: Path) -> list[int] | None:
    """Return a file's size and time of writing, which a rename leaves as they were, or None if it is missing."""
    return [file.stat().st_size, file.stat().st_mtime_ns] if file.exists() else None


def unfinished_marker(job: Job) -> Path:
    """Return the path of the file that marks a `require_new` job as published, but not yet exported.

    The database cannot hold this fact, since it is written before the exports.
    """
    db, job_id = job.db.resolve(), hashlib.sha256(bytes(job.path)).hexdigest()[:8]
    return db.with_name(f".{db.name}.{job_id}.unfinished")
