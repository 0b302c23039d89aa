"""An export as files. Each gets a folder of its own, and `latest.json` names that once all of them are there."""

import json
import re
import uuid
from contextlib import ExitStack, suppress
from functools import partial
from pathlib import Path
from typing import Any

from pipeline import store
from pipeline.engines import failures
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import BasketryError, InputError
from pipeline.exporting.flat import Export
from pipeline.querying import exports
from pipeline.results import locks
from pipeline.statements import sql

MANIFEST, LINK = "latest.json", "latest"
_RUN = re.compile(r"run-\d+-[0-9a-f]{8}")


def is_there(folder: str, export: Export, kind: str) -> bool:
    found = _manifest(folder)
    return found.get("stamp") == export.stamp and found.get("format") == kind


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
    paths = {table.name: f"{run}/{table.name}.{kind}" for table in export.tables}
    rows = {}
    try:
        for table in export.tables:
            with engine.progress.step(table.name) as step, failures.explained(scratch):
                kept = engine.create("exported", table.query)
                exports.write(
                    engine.relation(sql("FROM $kept", kept=working(kept))), draft := scratch / f"export.{kind}"
                )
                _put(draft, f"{folder}/{paths[table.name]}")
                rows[table.name], step.detail = kept.rows, f"{kept.rows:,} rows"
    except BaseException:
        _remove(folder, run)
        raise
    facts = {"analysis": export.analysis, "run_id": export.run_id, "folder": run, "format": kind, "stamp": export.stamp}
    (draft := scratch / MANIFEST).write_text(json.dumps({**facts, "tables": paths}, indent=2) + "\n")
    if not store.is_remote(folder):
        _link(engine, Path(folder), run)
    _put(draft, f"{folder}/{MANIFEST}")
    # A reader may still be in the last one.
    for each in (each.base_name for each in store.inside(folder)):
        if _RUN.fullmatch(each) and each not in (run, before.get("folder")):
            _remove(folder, each)
    return rows


def _manifest(folder: str) -> dict[str, Any]:
    if not store.look(path := f"{folder}/{MANIFEST}").is_file:
        return {}
    system, key = store.located(path)
    with store.explained(path), system.open_input_stream(key) as file, suppress(ValueError, TypeError):
        if {"analysis", "folder", "stamp"} <= (found := dict(json.load(file))).keys():
            return found
    raise InputError(f"{path} was not written by basketry, and will not be replaced. Export to another folder.")


def _check_free(folder: str, before: dict[str, Any], export: Export) -> None:
    if before.get("analysis", export.analysis).lower() != export.analysis.lower():
        raise InputError(f"{folder} holds the analysis {before['analysis']}. Give this one its own --to or --schema.")
    if (link := Path(folder, LINK)).exists() and not (link.is_symlink() and _RUN.fullmatch(str(link.readlink()))):
        raise InputError(f"{link} was not written by basketry, and will not be replaced. Export to another folder.")
    for each in (table.name for table in export.tables if not re.fullmatch(r"\w[\w .-]*", table.name)):
        raise InputError(f"The table {each!r} cannot be the name of a file. Rename it.")


def _put(draft: Path, path: str) -> None:
    """The file appears whole or not at all."""
    if not store.is_remote(path):
        (target := Path(path)).parent.mkdir(exist_ok=True)
        draft.replace(target)
        return
    import pyarrow.fs

    with store.explained(path):
        system, key = store.located(path)
        pyarrow.fs.copy_files(str(draft), key, destination_filesystem=system, source_filesystem=store.located("/")[0])


def _link(engine: DuckDB, folder: Path, run: str) -> None:
    (draft := folder / f".{LINK}.part").unlink(missing_ok=True)
    try:
        draft.symlink_to(run, target_is_directory=True)
    except OSError:
        engine.progress.notice(f"{folder} cannot hold the link {LINK}. Find the files from {MANIFEST}.")
    else:
        draft.replace(folder / LINK)


def _remove(folder: str, run: str) -> None:
    """What cannot go now goes with the next export."""
    with suppress(OSError, BasketryError):
        system, key = store.located(f"{folder}/{run}")
        system.delete_dir(key)
