"""The hidden tables that `--incremental` keeps in the results database. Each command has its own."""

from typing import NamedTuple

from pipeline.results.schema import Table
from pipeline.sales.stored.schema import LineStore, NumberingTables, hidden_tables


class KeptCounts(NamedTuple):
    """The tables that hold a run's counts."""

    # The tables of `Tallies`.
    strata: Table
    stratum_counts: Table
    store_strata: Table
    store_days: Table
    day_counts: Table
    store_counts: Table
    # The two tables of `state.IncrementalState`, if the run has one.
    itemsets: Table
    min_counts: Table
    # Otherwise, one row with the criteria for which a state turned out too large, so that it is not tried every run.
    too_large: Table


class KeptTables(NamedTuple):
    """All that one command keeps: its lines, the numbers that it gave the items, and its counts."""

    store: LineStore
    numbers: NumberingTables
    counts: KeptCounts
    # Tables that 0.3.0 kept, and that any run removes.
    obsolete: list[Table]

    @property
    def tables(self) -> list[Table]:
        return [*self.store, *self.numbers, *self.counts]


def kept_by(command: str) -> KeptTables:
    """Declare the tables that `rules`, or `affinities`, keeps."""
    return KeptTables(
        LineStore(*hidden_tables(command, LineStore._fields)),
        NumberingTables(*hidden_tables(command, NumberingTables._fields)),
        KeptCounts(*hidden_tables(command, KeptCounts._fields)),
        hidden_tables(command, ("payments", "size_bands", "band_counts", "floors")),
    )
