"""The history of runs."""

import dataclasses
import json
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from typing import Any, NamedTuple

from pipeline.options.common import Options
from pipeline.secrets import redacted
from pipeline.statements import Sql, load
from pipeline.version import __version__


class Answer(NamedTuple):
    # The table that they stand in for.
    table: str
    columns: list[str]
    rows: list[tuple[Any, ...]]


class LastRun(NamedTuple):
    # In UTC.
    started_at: datetime
    last_day: date | None
    rows_read: int
    # Its options, as JSON.
    parameters: str
    load_id: int | None


@dataclass(frozen=True)
class Outcome:
    """What a command knows about its work that its tables do not show."""

    rows_read: int = 0
    rows_skipped: int = 0
    rows_without_item: int = 0
    rows_returned: int = 0
    rows_reused: int = 0
    # The source's last date, with --date.
    last_day: date | None = None
    baskets: int = 0
    # Sentences for the summary.
    remarks: Sequence[str] = ()
    # The readable names of the items that the summary may mention.
    labels: Mapping[str, str] = field(default_factory=dict)
    # Rows that are shown and not stored, such as the suggestions for a single basket.
    answer: Answer | None = None

    def with_remarks(self, *remarks: str) -> "Outcome":
        """A copy with these remarks after its own."""
        return dataclasses.replace(self, remarks=(*self.remarks, *remarks))


@dataclass(frozen=True)
class Run:
    options: Options
    outcome: Outcome
    started_at: datetime
    seconds: float
    timezone: str
    # The files, folders and globs of its source, wherever it is run from.
    paths: list[str]
    # The run of `load` whose sales it used.
    load_id: int | None = None


def record(run: Run, run_id: int) -> Sql:
    """The run as a row of `runs`."""
    parameters = {field.name: getattr(run.options, field.name) for field in dataclasses.fields(run.options)}
    source = parameters.get("source")
    if isinstance(source, list | tuple) and not all(isinstance(each, str | os.PathLike) for each in source):
        parameters["source"] = _describe(source)
    parameters = {key: _redacted(value) for key, value in parameters.items()}
    return load(
        "results/run",
        run_id=run_id,
        name=run.options.name,
        command=run.options.command,
        parameters=json.dumps(parameters, default=_describe),
        started_at=run.started_at.strftime("%Y-%m-%d %H:%M:%S.%f"),
        seconds=run.seconds,
        version=__version__,
        rows_read=run.outcome.rows_read,
        rows_skipped=run.outcome.rows_skipped,
        rows_without_item=run.outcome.rows_without_item,
        rows_returned=run.outcome.rows_returned,
        rows_reused=run.outcome.rows_reused,
        last_day=str(run.outcome.last_day) if run.outcome.last_day else None,
        load_id=run.load_id,
        timezone=run.timezone,
        paths=list(map(redacted, run.paths)),
    )


def _redacted(source: object) -> object:
    if isinstance(source, list | tuple):
        return list(map(_redacted, source))
    return redacted(source) if isinstance(source, str) else source


def _describe(value: object) -> str:
    """A path as itself, and a frame by its type alone: the history holds no data."""
    return redacted(os.fspath(value)) if isinstance(value, os.PathLike) else f"<{type(value).__name__}>"
