"""An export as files. Each gets a folder of its own, and `latest.json` names that once all of them are there."""

import json
import re
import time
import uuid
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from pipeline import store
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import InputError
from pipeline.exporting import flat, retention
from pipeline.exporting.flat import Export, Flat
from pipeline.querying import exports
from pipeline.results import locks
from pipeline.statements import sql

MANIFEST, LINK = "latest.json", "latest"
Manifest = dict[str, Any]


def exported(folder: str) -> list[str]:
    """The tables of the latest export."""
    return list(_manifest(folder).get("tables", ()))


def is_there(folder: str, export: Export, kind: str) -> bool:
    """Whether each table's file is of these results, and still has the size that it was written with."""
    found = _manifest(folder)
    if found.get("has_link") and not Path(folder, LINK).exists():
        return False
    sizes = _sizes(folder, found)
    return all(
        found.get("states", {}).get(table.name) == [export.stamp, sizes.get(f"{table.name}.{kind}")]
        for table in export.tables
    )


def write(engine: DuckDB, folder: str, export: Export, kind: str) -> dict[str, int]:
    """The rows of each table."""
    with ExitStack() as stack:
        if not store.is_remote(folder):
            Path(folder).mkdir(parents=True, exist_ok=True)
            waiting = partial(engine.progress.notice, f"Waiting for another export to {folder}.")
            stack.enter_context(locks.turn(Path(folder, MANIFEST), waiting))
        scratch = locks.Scratch(engine.scratch.parent if store.is_remote(folder) else Path(folder))
        stack.callback(scratch.remove)
        return _write(engine, folder, export, kind, scratch.path)


def _write(engine: DuckDB, folder: str, export: Export, kind: str, scratch: Path) -> dict[str, int]:
    before, run = _manifest(folder), f"run-{export.run_id}-{uuid.uuid4().hex[:8]}"
    _check_free(folder, before, export)
    kept = {} if export.is_whole else _other_files(folder, before, export)
    files = kept | {table.name: f"{table.name}.{kind}" for table in export.tables}
    states = {table: state for table, state in before.get("states", {}).items() if table in kept}
    own, rows = retention.Written(run, time.time_ns(), list(files.values())), {}
    try:
        _put(_as_json(scratch, own._asdict()), retention.record_path(folder, run))
        for file in kept.values():
            _copy(f"{folder}/{before['folder']}/{file}", f"{folder}/{run}/{file}")
        for table in export.tables:
            rows[table.name] = _write_table(engine, table, draft := scratch / f"export.{kind}")
            states[table.name] = [export.stamp, draft.stat().st_size]
            _put(draft, f"{folder}/{run}/{files[table.name]}")
    except BaseException:
        retention.remove(folder, own)
        raise
    facts = {"analysis": export.analysis, "run_id": export.run_id, "folder": run, "format": kind, "stamp": export.stamp}
    facts["tables"] = {table: f"{run}/{file}" for table, file in files.items()}
    has_link = not store.is_remote(folder) and _link(engine, Path(folder), run)
    _put(_as_json(scratch, {**facts, "states": states, "has_link": has_link}), f"{folder}/{MANIFEST}")
    for old in retention.unrecorded(folder, before.get("folder"), list(_files(before).values())):
        _put(_as_json(scratch, old._asdict()), retention.record_path(folder, old.folder))
    retention.remove_old(folder, run, before.get("folder"))
    return rows


def _write_table(engine: DuckDB, table: Flat, draft: Path) -> int:
    with engine.progress.step(table.name) as step, flat.reading(engine, table.name, is_ours=table.is_ours):
        rows = engine.create("exported", table.query)
        exports.write(engine.relation(sql("FROM $rows", rows=working(rows))), draft)
        step.detail = f"{rows.rows:,} rows"
    return rows.rows


def _manifest(folder: str) -> Manifest:
    if not store.look(path := f"{folder}/{MANIFEST}").is_file:
        return {}
    with suppress(json.JSONDecodeError, UnicodeError):
        found = json.loads(store.content(path))
        if isinstance(found, dict) and {"analysis", "folder", "stamp", "tables"} <= found.keys():
            return found
    raise InputError(f"{path} was not written by basketry, and will not be replaced. Export to another folder.")


def _files(manifest: Manifest) -> dict[str, str]:
    """The name of each table's file."""
    return {table: PurePosixPath(path).name for table, path in manifest.get("tables", {}).items()}


def _sizes(folder: str, manifest: Manifest) -> dict[str, int]:
    """Of the files that are in that export's folder now."""
    return {each.base_name: each.size for each in store.inside(f"{folder}/{manifest['folder']}")} if manifest else {}


def _other_files(folder: str, before: Manifest, export: Export) -> dict[str, str]:
    """By table, the files of the last export that this one does not replace."""
    replaced, present = {table.name for table in export.tables}, _sizes(folder, before)
    return {table: file for table, file in _files(before).items() if table not in replaced and file in present}


def _check_free(folder: str, before: Manifest, export: Export) -> None:
    if before.get("analysis", export.analysis).lower() != export.analysis.lower():
        raise InputError(f"{folder} holds the analysis {before['analysis']}. Give this one its own --to or --schema.")
    link = Path(folder, LINK)
    is_ours = link.is_symlink() and retention.RUN.fullmatch(str(link.readlink()))
    if (link.exists() or link.is_symlink()) and not is_ours:
        raise InputError(f"{link} was not written by basketry, and will not be replaced. Export to another folder.")
    for each in (table.name for table in export.tables if not re.fullmatch(r"\w[\w .-]*", table.name)):
        raise InputError(f"The table {each!r} cannot be the name of a file. Rename it.")


def _as_json(scratch: Path, content: dict[str, Any]) -> Path:
    (draft := scratch / "draft.json").write_text(json.dumps(content, indent=2) + "\n")
    return draft


def _put(draft: Path, path: str) -> None:
    """The file appears whole or not at all."""
    if store.is_remote(path):
        _copy(str(draft), path)
    else:
        (target := Path(path)).parent.mkdir(exist_ok=True)
        draft.replace(target)


def _copy(source: str, target: str) -> None:
    import pyarrow.fs

    if not store.is_remote(target):
        Path(target).parent.mkdir(exist_ok=True)
    with store.explained(target):
        (origin, source_key), (destination, target_key) = store.located(source), store.located(target)
        pyarrow.fs.copy_files(source_key, target_key, source_filesystem=origin, destination_filesystem=destination)


def _link(engine: DuckDB, folder: Path, run: str) -> bool:
    """Whether the file system can hold one."""
    (draft := folder / f".{LINK}.part").unlink(missing_ok=True)
    try:
        draft.symlink_to(run, target_is_directory=True)
    except OSError:
        engine.progress.notice(f"{folder} cannot hold the link {LINK}. Find the files from {MANIFEST}.")
        return False
    draft.replace(folder / LINK)
    return True
