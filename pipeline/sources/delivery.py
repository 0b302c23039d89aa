"""Reading only some of a source's parts: its files, or the days of a server's table."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field


class NothingNewError(Exception):
    """No part was chosen, so there is nothing to read."""


@dataclass
class Delivery:
    """The caller chooses among the parts. The reader notes here what it found, and how it read it."""

    # Given each part's stamp, which changes whenever its rows could have.
    choose: Callable[[Mapping[str, str]], Set[str]]
    # The column by which a server's table is parted.
    date: str | None
    # A checksum of the lookup tables, on which the rows of every part depend.
    lookups: str = ""
    # Empty for a source that has no parts, and is read whole.
    stamps: Mapping[str, str] = field(default_factory=dict)
    # The part that each value of the column FILE stands for.
    read: list[str] = field(default_factory=list)
    # (column, way): whatever the reader decided from the values that it saw, such as a type or a decimal mark.
    readings: set[tuple[str, str]] = field(default_factory=set)

    def among(self, stamps: Mapping[str, str]) -> Set[str]:
        self.stamps = stamps
        if not (chosen := self.choose(stamps)) and stamps:
            raise NothingNewError
        return chosen

    @property
    def is_partial(self) -> bool:
        return len(self.read) < len(self.stamps)
