"""`--require-new`: fails a run whose source has nothing new, so that a lost delivery cannot pass for a quiet day."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, date, timedelta

from pipeline import store
from pipeline.errors import BasketryError, InputError
from pipeline.results.runs import LastRun
from pipeline.sources.files import listing
from pipeline.sources.files.file import DataFile
from pipeline.sources.lakehouse.reading import data_stamp
from pipeline.sources.source import Source
from pipeline.threads import ordered_map

_REMEDY = "Nothing was stored. Check the delivery or, to run on the same sales, leave out --require-new."
# No time zone puts a sale further ahead of a run's date in UTC.
_MOST_AHEAD = timedelta(days=2)

# For each file, a stamp and a digest of its bytes. While the stamp stays the same, the file need not be read again.
# A Delta or Iceberg table is one entry.
Contents = Mapping[str, Sequence[str]]


def contents(source: Source, before: Contents) -> Contents:
    """Take a digest of each file of a source that has no --date. Times and permissions say nothing of its rows."""
    if not source.paths or source.table:
        raise InputError("--require-new needs --date here, since only files show by themselves that they are new.")
    if (stamp := data_stamp(source)) is not None:
        return {"table": (stamp, stamp)}

    def entry(file: DataFile) -> tuple[str, Sequence[str]]:
        path, stamp = store.absolute(str(file)), listing.stored_stamp(file, listing.stamp(file))
        old_stamp, old_digest = before.get(path, ("", ""))
        return path, (stamp, old_digest if stamp == old_stamp else _digest(file))

    return dict(ordered_map(entry, _files(source), store.REQUESTS))


def check_contents(now: Contents, before: Contents, last: LastRun) -> None:
    """Fail if every file's bytes were there for the last run too, under whatever name."""
    if not Counter(digest for _, digest in now.values()) - Counter(digest for _, digest in before.values()):
        raise _nothing_new(last)


def check_times(source: Source, rows_read: int, last: LastRun) -> None:
    """Fail if no file was written since the last run. This is for when that run recorded no digests.

    A file may arrive with an old time of writing, and a table's files change without its rows. Either is new only
    if the number of rows has changed.
    """
    start, times = last.started_at.replace(tzinfo=UTC).timestamp(), list(map(_times, _files(source)))
    is_written = any(written > start for written, _ in times) and data_stamp(source) is None
    is_touched = any(touched > start for _, touched in times)
    if not (is_written or (is_touched and rows_read != last.rows_read)):
        raise _nothing_new(last)


def check_days(last_day: date | None, last: LastRun) -> None:
    """Fail if the sales end no later than they did in the last run."""
    if not last.last_day or (last_day or date.min) > last.last_day:
        return
    # Release 0.3.0 could record a mistyped year as the last day. Once that is corrected, the source has moved on.
    if last_day != last.last_day and last.last_day > last.started_at.date() + _MOST_AHEAD:
        return
    raise BasketryError(f"The source has no day after {last.last_day}, which the last run had already. {_REMEDY}")


def _files(source: Source) -> list[DataFile]:
    return [file for pattern in source.paths for file in listing.candidate_files(pattern)]


def _times(file: DataFile) -> tuple[float, float]:
    """Give the time of the last write, and that of the last change of any kind, such as a move."""
    if file.remote:
        return file.remote.modified / 1e9, file.remote.modified / 1e9
    status = file.path.stat()
    return status.st_mtime, status.st_ctime


def _digest(file: DataFile) -> str:
    digest = hashlib.sha256()
    with file.as_stored() as stored:
        while block := stored.read(1 << 22):
            digest.update(block)
    return digest.hexdigest()


def _nothing_new(last: LastRun) -> BasketryError:
    return BasketryError(f"No data has come or changed since the last run, at {last.started_at:%F %R} UTC. {_REMEDY}")
