"""`--require-new`: a delivery that did not come must not pass for a quiet day."""

from datetime import UTC, date, datetime

from pipeline.errors import BasketryError, InputError
from pipeline.sources.files import listing
from pipeline.sources.source import Source

_REMEDY = "Nothing was stored. Check the delivery or, to run on the same sales, leave out --require-new."


def check_files(source: Source, last_run: datetime | None) -> None:
    """For a source with no --date. `last_run` is in UTC."""
    if not source.paths or source.table:
        raise InputError("--require-new needs --date here, since only files show by themselves that they are new.")
    files = [file for pattern in source.paths for file in listing.watched(pattern)]
    arrivals = (file.remote.modified / 1e9 if file.remote else file.path.stat().st_ctime for file in files)
    if last_run and all(each <= last_run.replace(tzinfo=UTC).timestamp() for each in arrivals):
        raise BasketryError(f"No file has come or changed since the last run, at {last_run:%F %R} UTC. {_REMEDY}")


def check_days(last_day: date | None, before: date | None) -> None:
    if before and (last_day or date.min) <= before:
        raise BasketryError(f"The source has no day after {before}, which the last run had already. {_REMEDY}")
