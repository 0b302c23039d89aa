"""File locks, which the system frees however the process ends, and the scratch folders that they guard."""

import fcntl
import os
import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

_SCRATCH_PREFIX = ".basketry-scratch-"


@contextmanager
def turn(db: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Be the only run that is writing to this database. Runs queue, so each builds on the results of the last."""
    path = db.with_name(f".{db.name}.lock")
    while (lock := _acquire(path, on_wait)) is None:
        pass
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()
        os.close(lock)


class Scratch:
    """A private folder for one run. Making one clears away those of runs that died."""

    def __init__(self, parent: Path) -> None:
        _sweep(parent)
        self._lock: int | None = None
        while self._lock is None:
            self.path = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
            with suppress(FileNotFoundError):
                self._lock = _acquire(self.path / "lock", lambda: None)

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        if self._lock is not None:
            os.close(self._lock)
            self._lock = None

    def remove_unless_spilled(self) -> None:
        """Tables that spilled need the folder for as long as they live. DuckDB makes it again if it must."""
        if not any(self.path.glob("duckdb_temp*")):
            self.remove()


def _sweep(parent: Path) -> None:
    def in_use() -> None:
        raise BlockingIOError

    for folder in parent.glob(_SCRATCH_PREFIX + "*"):
        with suppress(OSError):
            if not folder.is_symlink() and (lock := _acquire(folder / "lock", in_use)) is not None:
                shutil.rmtree(folder, ignore_errors=True)
                os.close(lock)


def _acquire(path: Path, on_wait: Callable[[], None]) -> int | None:
    """A locked descriptor, or None when the last holder removed the file while we waited for it."""
    try:
        lock = os.open(path, os.O_RDWR | os.O_CREAT | os.O_NOFOLLOW, 0o666)
    except PermissionError:
        if not path.exists():
            raise
        lock = os.open(path, os.O_RDONLY | os.O_NOFOLLOW)  # Another user's run made it.
    try:
        try:
            fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(lock, fcntl.LOCK_EX)
    except BaseException:
        os.close(lock)
        raise
    if os.fstat(lock).st_nlink:
        return lock
    os.close(lock)
    return None
