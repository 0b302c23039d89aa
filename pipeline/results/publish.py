"""Getting staged tables into the results file, all of them or none, whoever else has it open.

When the file is free, one transaction changes it in place, whatever its size. A reader's lock forbids that, so then
a copy is changed and renamed over the file: the reader keeps its snapshot, and new readers get the new results.
"""

import os
import shutil
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from pipeline.engines import failures
from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import LockedError
from pipeline.errors import BasketryError
from pipeline.results import database
from pipeline.results.database import STORED
from pipeline.statements import Sql, name, sql

# Makes the changes, once the file is attached.
Write = Callable[[], None]
# One thread compresses a row group, or reads it. At DuckDB's own size, most results would be one or two.
_ROW_GROUP_SIZE = 32_768


def publish(engine: DuckDB, db: Path, write: Write) -> None:
    """Call `write` in one transaction on the file: on a new one, in place, or on a copy, whichever is possible."""
    deadline = time.monotonic() + database.wait_seconds()
    is_retry = False
    while not (_create(engine, db, write) or _write_in_place(engine, db, write)):
        if is_retry and time.monotonic() > deadline:
            raise database.still_locked(db)
        if _write_through_copy(engine, db, write):
            return
        is_retry = True


def _create(engine: DuckDB, db: Path, write: Write) -> bool:
    """Publish into a new file. Return False if the file exists."""
    if db.exists():
        return False
    draft = engine.scratch / "new.duckdb"
    # DuckDB 1.x cannot open the format that 2.0 writes by default. A draft that fails is thrown away, so it needs no
    # log, and is synced only once, when it is whole.
    with engine.setting("fsync_mode", "NONE"):
        _transact(engine, draft, sql("STORAGE_VERSION 'v1.0.0', RECOVERY_MODE no_wal_writes"), write)
    if db.exists():
        draft.unlink()
        return False
    _wal_path(db).unlink(missing_ok=True)  # The log of a deleted database must not be replayed into this one.
    _replace(draft, db)
    return True


def _write_in_place(engine: DuckDB, db: Path, write: Write) -> bool:
    """Publish into the file itself. Return False if another connection holds it."""
    try:
        with database.WRITE_LOCK:
            _transact(engine, db, sql("READ_WRITE"), write)
    except LockedError:
        return False
    return True


def _write_through_copy(engine: DuckDB, db: Path, write: Write) -> bool:
    """Publish into a copy, and rename that over the file.

    Return False if the copy had to go in unchanged. That leaves the readers on the old file, and the new one free.
    """
    draft = engine.scratch / "copy.duckdb"
    # Our own read lock keeps writers out until the rename. Closing any handle on a file drops a process's locks on
    # it, so `original` stays open as long.
    with database.reading(engine, db, "_held"), db.open("rb") as original:
        with draft.open("wb") as copy:
            shutil.copyfileobj(original, copy, 1 << 22)
        # A write-ahead log holds work that a crashed writer left. A file and its log cannot be renamed as one, so then
        # the copy goes in unchanged, still matching the log, and the next attempt publishes into it in place.
        has_wal = _wal_path(db).exists() and _wal_path(db).stat().st_size > 0
        if not has_wal:
            _transact(engine, draft, sql("READ_WRITE"), write)
        _copy_permissions(db, draft)
        _replace(draft, db)
    return not has_wal


def _transact(engine: DuckDB, path: Path, mode: Sql, write: Write) -> None:
    database.attach(engine, path, STORED, sql("$mode, ROW_GROUP_SIZE $rows", mode=mode, rows=_ROW_GROUP_SIZE))
    try:
        # Otherwise the commit would also fold the log into the file, and a failure of one would look like the other's.
        with engine.setting("checkpoint_threshold", "1000TB"):
            engine.quietly(sql("BEGIN"))
            try:
                write()
                engine.quietly(sql("COMMIT"))
            except BaseException:
                with failures.ignore_errors():
                    engine.connection.rollback()
                raise
        try:
            engine.quietly(sql("CHECKPOINT $catalog", catalog=name(STORED)))
        except BasketryError as error:
            if path.parent == engine.scratch:
                raise
            engine.progress.notice(f"The results are stored, but partly in {_wal_path(path)}; keep that file. {error}")
    finally:
        engine.detach(STORED)


def _copy_permissions(source: Path, target: Path) -> None:
    status = source.stat()
    for owner in (-1, status.st_uid):
        with suppress(PermissionError):
            os.chown(target, owner, status.st_gid)
    shutil.copystat(source, target)
    target.touch()


def _replace(draft: Path, db: Path) -> None:
    """Rename the draft over the file, so that even a power cut leaves one or the other whole."""
    _sync(draft)
    draft.replace(db)
    _sync(db.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)


def _wal_path(db: Path) -> Path:
    return db.with_name(db.name + ".wal")
