"""`--require-new`: a delivery that did not come must not pass for a quiet day."""

import hashlib
from collections import Counter
from collections.abc import Mapping, Sequence
from datetime import UTC, date, timedelta
from typing import NamedTuple

from pipeline import store
from pipeline.errors import BasketryError, InputError
from pipeline.results.runs import LastRun
from pipeline.sources.files import listing
from pipeline.sources.files.file import DataFile
from pipeline.sources.lakehouse.reading import data_stamp
from pipeline.sources.source import Source
from pipeline.threads import mapped

_REMEDY = "Nothing was stored. Check the delivery or, to run on the same sales, leave out --require-new."
# No time zone puts a sale further ahead of a run's date in UTC.
_MOST_AHEAD = timedelta(days=2)


class Content(NamedTuple):
    # While this stays the same, the file need not be read again.
    stamp: str
    digest: str


# By file. A Delta or Iceberg table is one entry. Stored as JSON, a `Content` comes back as a list.
Contents = Mapping[str, Sequence[str]]


def contents(source: Source, before: Contents) -> dict[str, Content]:
    """What a source with no --date holds. A file's times and permissions say nothing of that."""
    if not source.paths or source.table:
        raise InputError("--require-new needs --date here, since only files show by themselves that they are new.")
    if (stamp := data_stamp(source)) is not None:
        return {"table": Content(stamp, stamp)}

    def content(file: DataFile) -> Content:
        stamp = listing.lasting(file, listing.stamp(file))
        known = Content(*before.get(store.absolute(str(file)), ("", "")))
        return known if known.stamp == stamp else Content(stamp, _digest(file))

    files = _files(source)
    return dict(zip((store.absolute(str(file)) for file in files), mapped(content, files, store.REQUESTS), strict=True))


def check_contents(now: Contents, before: Contents, last: LastRun) -> None:
    if not Counter(digest for _, digest in now.values()) - Counter(digest for _, digest in before.values()):
        raise _nothing_new(last)


def check_times(source: Source, rows_read: int, last: LastRun) -> None:
    """For when the last run had no --require-new, and so noted no contents.

    A file may arrive with an old time of writing, and a table's files change without its rows. Either is new only
    if the number of rows has changed.
    """
    start, times = last.started_at.replace(tzinfo=UTC).timestamp(), list(map(_times, _files(source)))
    is_written = any(written > start for written, _ in times) and data_stamp(source) is None
    is_touched = any(touched > start for _, touched in times)
    if not (is_written or (is_touched and rows_read != last.rows_read)):
        raise _nothing_new(last)


def check_days(last_day: date | None, last: LastRun) -> None:
    if not last.last_day or (last_day or date.min) > last.last_day:
        return
    # Release 0.3.0 could record a mistyped year as the last day. Once that is corrected, the source has moved on.
    if last_day != last.last_day and last.last_day > last.started_at.date() + _MOST_AHEAD:
        return
    raise BasketryError(f"The source has no day after {last.last_day}, which the last run had already. {_REMEDY}")


def _files(source: Source) -> list[DataFile]:
    return [file for pattern in source.paths for file in listing.watched(pattern)]


def _times(file: DataFile) -> tuple[float, float]:
    """When it was last written, and when it was last written, moved or given other permissions."""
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
