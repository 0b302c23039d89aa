"""Exporting to files. Each export gets a subfolder, and `latest.json` names that once all its files are there."""

import json
import re
import time
import uuid
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path, PurePosixPath
from typing import Any

from pipeline import store
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import InputError
from pipeline.exporting import flat, retention
from pipeline.exporting.flat import ExportPlan, FlatTable
from pipeline.querying.files import write as write_file
from pipeline.results import history, locks
from pipeline.results.catalog import Catalog
from pipeline.sources.files import paths
from pipeline.statements import sql

MANIFEST, LINK = "latest.json", "latest"
Manifest = dict[str, Any]


@dataclass(frozen=True)
class Folder:
    """A folder to export to, on this machine or at S3."""

    engine: DuckDB
    path: str
    # parquet or csv.
    format: str

    def exported_tables(self) -> list[str]:
        return list(self._read_manifest().get("tables", ()))

    def is_up_to_date(self, plan: ExportPlan) -> bool:
        """Tell whether each table's file is of these results, and still has the size that it was written with."""
        manifest = self._read_manifest()
        if manifest.get("has_link") and not Path(self.path, LINK).exists():
            return False
        states, sizes = manifest.get("states", {}), self._file_sizes(manifest)
        return all(
            states.get(table.name) == [plan.stamp, sizes.get(f"{table.name}.{self.format}")] for table in plan.tables
        )

    def check_not_an_input(self, catalog: Catalog) -> None:
        for pattern in history.source_paths(self.engine, catalog):
            if paths.would_read(pattern, f"{self.path}/run/rules.{self.format}"):  # A typical file stands for all.
                raise InputError(
                    f"--to: an analysis reads {pattern}, so its next run would take the export for data. "
                    "Write to another folder."
                )

    def write(self, plan: ExportPlan) -> dict[str, int]:
        """Export the tables, and return the number of rows of each. Exports to one local folder take turns."""
        is_remote = store.is_remote(self.path)
        with ExitStack() as stack:
            if not is_remote:
                Path(self.path).mkdir(parents=True, exist_ok=True)
                on_wait = partial(self.engine.progress.notice, f"Waiting for another export to {self.path}.")
                stack.enter_context(locks.exclusive(Path(self.path, MANIFEST), on_wait))
            scratch = locks.ScratchFolder(self.engine.scratch.parent if is_remote else Path(self.path))
            stack.callback(scratch.remove)
            return self._write_files(plan, scratch.path)

    def __str__(self) -> str:
        return f"{self.path}, where {MANIFEST} names them" if store.is_remote(self.path) else f"{self.path}/{LINK}"

    def _write_files(self, plan: ExportPlan, scratch: Path) -> dict[str, int]:
        """Fill a new subfolder, point the link and the manifest at it, and then remove old exports."""
        folder, subfolder = self.path, f"run-{plan.run_id}-{uuid.uuid4().hex[:8]}"
        previous = self._read_manifest()
        _check_destination(folder, previous, plan)
        old_files = {table: PurePosixPath(path).name for table, path in previous.get("tables", {}).items()}
        new_files = {table.name: f"{table.name}.{self.format}" for table in plan.tables}
        # An export of some tables carries over the files of the others, if they are still there.
        present = {} if plan.is_whole else self._file_sizes(previous)
        kept = {table: file for table, file in old_files.items() if table not in new_files and file in present}
        files = kept | new_files
        states = {table: state for table, state in previous.get("states", {}).items() if table in kept}
        file_list, rows = retention.FileList(subfolder, time.time_ns(), list(files.values())), {}
        try:
            _put_json(scratch, file_list._asdict(), retention.list_path(folder, subfolder))
            for file in kept.values():
                _copy(f"{folder}/{previous['folder']}/{file}", f"{folder}/{subfolder}/{file}")
            for table in plan.tables:
                rows[table.name] = self._write_table(table, draft := scratch / f"export.{self.format}")
                states[table.name] = [plan.stamp, draft.stat().st_size]
                _put(draft, f"{folder}/{subfolder}/{files[table.name]}")
        except BaseException:
            retention.remove(folder, file_list)
            raise
        has_link = not store.is_remote(folder) and _link(self.engine, Path(folder), subfolder)
        manifest = {
            "analysis": plan.analysis,
            "run_id": plan.run_id,
            "folder": subfolder,
            "format": self.format,
            "stamp": plan.stamp,
            "tables": {table: f"{subfolder}/{file}" for table, file in files.items()},
            "states": states,
            "has_link": has_link,
        }
        _put_json(scratch, manifest, f"{folder}/{MANIFEST}")
        for old in retention.missing_lists(folder, previous.get("folder"), list(old_files.values())):
            _put_json(scratch, old._asdict(), retention.list_path(folder, old.folder))
        retention.remove_old(folder, subfolder, previous.get("folder"))
        return rows

    def _write_table(self, table: FlatTable, draft: Path) -> int:
        engine = self.engine
        with engine.progress.step(table.name) as step, flat.read_errors(engine, table.name, is_ours=table.is_ours):
            rows = engine.create("exported", table.query)
            write_file(engine.relation(sql("FROM $rows", rows=working(rows))), draft)
            step.detail = f"{rows.rows:,} rows"
        return rows.rows

    def _read_manifest(self) -> Manifest:
        """Read `latest.json`, which gives an empty manifest if it is missing. Refuse one that is not ours."""
        if not store.stat(path := f"{self.path}/{MANIFEST}").is_file:
            return {}
        with suppress(json.JSONDecodeError, UnicodeError):
            manifest = json.loads(store.content(path))
            if isinstance(manifest, dict) and {"analysis", "folder", "stamp", "tables"} <= manifest.keys():
                return manifest
        raise InputError(f"{path} was not written by basketry, and will not be replaced. Export to another folder.")

    def _file_sizes(self, manifest: Manifest) -> dict[str, int]:
        """Return the size of each file that is in that export's subfolder now."""
        files = store.list_folder(f"{self.path}/{manifest['folder']}") if manifest else []
        return {each.base_name: each.size for each in files}


def _check_destination(folder: str, previous: Manifest, plan: ExportPlan) -> None:
    """Refuse a folder that is another analysis's or has a `latest` of the user's, and names that no file can have."""
    if previous.get("analysis", plan.analysis).lower() != plan.analysis.lower():
        raise InputError(f"{folder} holds the analysis {previous['analysis']}. Give this one its own --to or --schema.")
    link = Path(folder, LINK)
    is_ours = link.is_symlink() and retention.SUBFOLDER.fullmatch(str(link.readlink()))
    if (link.exists() or link.is_symlink()) and not is_ours:
        raise InputError(f"{link} was not written by basketry, and will not be replaced. Export to another folder.")
    for table in plan.tables:
        if not re.fullmatch(r"\w[\w .-]*", table.name):
            raise InputError(f"The table {table.name!r} cannot be the name of a file. Rename it.")


def _put_json(scratch: Path, content: dict[str, Any], path: str) -> None:
    (draft := scratch / "draft.json").write_text(json.dumps(content, indent=2) + "\n")
    _put(draft, path)


def _put(draft: Path, path: str) -> None:
    """Move a draft to its path, where it appears whole or not at all."""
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


def _link(engine: DuckDB, folder: Path, subfolder: str) -> bool:
    """Point the link at the subfolder. Return False if the file system cannot hold links."""
    (draft := folder / f".{LINK}.part").unlink(missing_ok=True)
    try:
        draft.symlink_to(subfolder, target_is_directory=True)
    except OSError:
        engine.progress.notice(f"{folder} cannot hold the link {LINK}. Find the files from {MANIFEST}.")
        return False
    draft.replace(folder / LINK)
    return True
