"""What `--incremental` keeps in the results database. Each command has tables of its own."""

from typing import NamedTuple

from pipeline.results.schema import Table
from pipeline.sales.stored.schema import Numbers, Store, storage


class Counts(NamedTuple):
    # As `chance.Tallies`.
    size_bands: Table
    band_counts: Table
    # As `margin.Base`, if there is one.
    itemsets: Table
    floors: Table


class Kept(NamedTuple):
    store: Store
    numbers: Numbers
    counts: Counts
    # Tables that 0.3.0 kept, and that any run removes.
    obsolete: list[Table]

    @property
    def tables(self) -> list[Table]:
        return [*self.store, *self.numbers, *self.counts]


def kept_by(command: str) -> Kept:
    return Kept(
        Store(*storage(command, Store._fields)),
        Numbers(*storage(command, Numbers._fields)),
        Counts(*storage(command, Counts._fields)),
        storage(command, ("payments",)),
    )
