"""What is known about a run of a command, beyond its tables."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, datetime
from typing import Any, NamedTuple

from pipeline.options.common import Options


class Answer(NamedTuple):
    """Rows that a command shows without storing them."""

    # The table that the rows would otherwise be in.
    table: str
    columns: list[str]
    rows: list[tuple[Any, ...]]


class LastRun(NamedTuple):
    """What the history holds about a command's last run."""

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
    # What was found in the source for the options that were not given: first those options, and then any sentences.
    found: Sequence[str] = ()
    # The readable names of the items that the summary may mention.
    labels: Mapping[str, str] = field(default_factory=dict)
    # Rows that are shown and not stored, such as the suggestions for a single basket.
    answer: Answer | None = None

    def with_remarks(self, *remarks: str) -> "Outcome":
        return replace(self, remarks=(*self.remarks, *remarks))


@dataclass(frozen=True)
class Run:
    """A finished command."""

    options: Options
    outcome: Outcome
    started_at: datetime
    seconds: float
    timezone: str
    # The files, folders and globs of its source, wherever it is run from.
    paths: list[str]
    # The run of `load` whose sales it used.
    load_id: int | None = None
