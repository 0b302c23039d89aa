"""`--if-changed`: a job's fingerprint, which is published with its results, and what has changed since."""

import dataclasses
import hashlib
from collections.abc import Iterator
from pathlib import Path

from pipeline.commands import tables_built_on, tables_written
from pipeline.commands.load import LoadOptions
from pipeline.jobs import dependencies, depfile
from pipeline.jobs.reading import Job
from pipeline.options.common import INCIDENTAL, Options
from pipeline.options.sales import requires_new_data
from pipeline.results import fingerprints
from pipeline.results.database import key_of
from pipeline.results.versions import Versions
from pipeline.results.workspace import Workspace
from pipeline.secrets import redacted
from pipeline.sources.conditions import references, user_sql
from pipeline.sources.files import contents
from pipeline.sources.files.file import DataFile
from pipeline.statements import sql
from pipeline.text import counted
from pipeline.version import __version__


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
        return next(differences, None) or _first_untracked_input(workspace, job)


def stage_fingerprint(workspace: Workspace, job: Job) -> None:
    """Stage the fingerprint of a job whose steps have finished. Its inputs are as they were at its start."""
    versions = workspace.versions()
    written = {key_of(step.name, table) for step in job.steps for table in tables_written(step)}
    fingerprint = {
        "version": __version__,
        "options": _hash_options(job),
        "timezones": _timezones(workspace, job),
        "inputs": job.inputs,
        "outputs": {str(target): _size_and_time(draft) for target, draft in workspace.outputs.drafts.items()},
        "tables": [[*table_key, *versions[table_key]] for table_key in sorted(written & workspace.staged.keys())],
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


def _first_untracked_input(workspace: Workspace, job: Job) -> str | None:
    """Describe the first input whose changes no file shows. A job that has one must run every time."""
    written: set[tuple[str, str]] = set()
    macros = set()
    if any(map(dependencies.sql_texts, job.steps)):
        query = sql("SELECT DISTINCT lower(function_name) FROM duckdb_functions() WHERE NOT internal")
        macros = {macro for (macro,) in workspace.engine.rows(query, is_shown=False)}
    for number, step in enumerate(job.steps, 1):
        if reason := next(_untracked_inputs(step, job.db, written, macros), None):
            return f"step {number} {reason}"
        if tables := tables_written(step):
            written |= {("main", "runs"), *((step.name.lower(), table) for table in (*tables, "runs"))}
    return None


def _untracked_inputs(step: Options, db: Path, written: set[tuple[str, str]], macros: set[str]) -> Iterator[str]:
    """Describe each untracked input of a step. `written` has the schema and name of the earlier steps' tables."""
    source, analysis = dependencies.source(step), step.name.lower()
    if requires_new_data(step):
        yield "must check that its source has moved on"
    if source.postgres or source.addresses or (dependencies.is_on_spark(step) and not source.paths):
        yield "reads from a server"
    files = [DataFile(path) for path in map(Path, source.paths) if path != db and path.is_file()]
    if any(contents.identify(each).format == "duckdb" for each in files):
        yield "reads another database"
    for text in dependencies.sql_texts(step).values():
        if user_sql.varies(text):
            yield "depends on the clock or on chance"
        if references.named_in(text).is_partial or macros & user_sql.words(text):
            yield "has a macro, or SQL that could read anything"
    if step.uses_loaded_sales and not any(table == "sales_lines" for _, table in written):
        yield "uses the loaded sales, which no earlier step loads"
    if isinstance(step, LoadOptions) and not step.has_source:
        yield "repeats the last load, whose source the job does not name"
    bases = tables_built_on(step)
    if bases and written.isdisjoint((analysis, table) for table in bases):
        yield f"builds on the table {bases[0]}, which no earlier step writes"
    for schema, table in dependencies.input_tables(step):
        if written.isdisjoint([(schema, table)] if schema else [(analysis, table), ("main", table)]):
            yield f"reads the table {table}, which no earlier step writes"


def _hash_options(job: Job) -> str:
    """Hash the options of all the steps. Stored fingerprints hold this hash, so the hashed text must keep its form."""
    steps = []
    for step in job.steps:
        keys = [field.name for field in dataclasses.fields(step) if field.name not in INCIDENTAL]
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
