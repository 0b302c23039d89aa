"""File locks, which the system frees however the process ends, and the scratch folders that they guard."""

import shutil
import tempfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

_SCRATCH_PREFIX = ".basketry-scratch-"


@contextmanager
def exclusive(file: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    """Be the only run that is writing to this file. Runs queue, so each builds on the results of the last."""
    lock = _lock(path := file.with_name(f".{file.name}.lock"))
    try:
        lock.acquire(blocking=False)
    except Timeout:
        on_wait()
        lock.acquire()
    try:
        yield
    finally:
        with suppress(OSError):
            path.unlink()  # Whoever is waiting sees that it has gone, and makes another.
        lock.release()


class ScratchFolder:
    """A private folder for one run. Making one clears away those of runs that died."""

    def __init__(self, parent: Path) -> None:
        for folder in parent.glob(_SCRATCH_PREFIX + "*"):
            with suppress(OSError):
                if not folder.is_symlink():
                    with _lock(folder / "lock").acquire(blocking=False):
                        shutil.rmtree(folder, ignore_errors=True)
        while True:
            self.path = Path(tempfile.mkdtemp(prefix=_SCRATCH_PREFIX, dir=parent))
            self._lock = _lock(self.path / "lock")
            with suppress(Timeout, FileNotFoundError):  # Another run has cleared it away already.
                self._lock.acquire(blocking=False)
                break

    def remove(self) -> None:
        shutil.rmtree(self.path, ignore_errors=True)
        self._lock.release()

    def remove_unless_spilled(self) -> None:
        """Remove the folder, unless tables that spilled still need it. DuckDB makes it again if it must."""
        if not any(self.path.glob("duckdb_temp*")):
            self.remove()


def _lock(path: Path) -> FileLock:
    """Make a lock that any user's run may take next, and that any thread may release."""
    return FileLock(path, mode=0o666, thread_local=False)
