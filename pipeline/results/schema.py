"""How a result table is declared. Each package has its own in its `schema.py`; the history of runs is here."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import NamedTuple

# For the columns that a table carries under their source names.
SOURCE_COLUMN = "From the source: a group column, part of the basket key, or a column that was kept."


class Column(NamedTuple):
    """A column of a result table: its SQL type, and what it means."""

    kind: str
    # Any SQL client shows this as its comment.
    meaning: str


@dataclass(frozen=True)
class Table:
    """The declaration of a result table."""

    name: str
    comment: str
    # With any group columns, these tell one row from another. No reader may rely on the order of the rows.
    key: tuple[str, ...]
    # Empty for an internal table, whose name starts with an underscore, and whose columns may change.
    columns: Mapping[str, Column] = field(default_factory=dict, hash=False)

    def beside(self, groups: Iterable[str]) -> list[str]:
        """Name the `--by` columns as this table has them. One that clashes with its own columns gets `by_` in front."""
        return [f"by_{each}" if each.casefold() in self.columns else each for each in groups]

    def groups_among(self, columns: Iterable[str]) -> list[str]:
        """Pick out the `--by` columns, which are those that this table does not declare."""
        return [each for each in columns if each not in self.columns]


RUNS = Table(
    "runs",
    "One row per finished command, for every analysis in this database.",
    ("run_id",),
    {
        "run_id": Column("BIGINT", "The run's number, in order of finishing."),
        "name": Column("VARCHAR", "The analysis, which is the schema that it wrote to."),
        "command": Column("VARCHAR", "The command that ran."),
        "parameters": Column("JSON", "Its options, as JSON."),
        "started_at": Column("TIMESTAMP", "When it started, in UTC."),
        "seconds": Column("DOUBLE", "How long it worked, up to publishing."),
        "version": Column("VARCHAR", "The version of basketry that ran it."),
        "rows_read": Column("BIGINT", "Source rows, after --where."),
        "rows_skipped": Column("BIGINT", "Of those, the rows that were left out: no key, or a missing value."),
        "rows_without_item": Column("BIGINT", "Rows with a basket but no item."),
        "rows_returned": Column("BIGINT", "Rows that were left out as returns, for a quantity of 0 or less."),
        "timezone": Column("VARCHAR", "The zone in which instants fell on the calendar."),
        "paths": Column("VARCHAR[]", "The source's files, folders and globs, as absolute paths."),
        "rows_reused": Column("BIGINT", "Of rows_read, those that --incremental had from an earlier run."),
        "last_day": Column("DATE", "The source's last date, with --date."),
        "load_id": Column("BIGINT", "The run_id of the load whose sales it used. Null if it named a source."),
    },
)
