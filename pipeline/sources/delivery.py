"""Reading only some of a source's parts: its files, or the days of a server's table."""

from collections.abc import Callable, Mapping, Set
from dataclasses import dataclass, field


class NothingNewError(Exception):
    """No part was chosen, so there is nothing to read."""


@dataclass
class Delivery:
    """Lets a caller choose which parts to read. The reader records here which there were, and how it read them."""

    # Picks the parts to read. It is given each part's stamp, which changes whenever its rows could have.
    choose: Callable[[Mapping[str, str]], Set[str]]
    # The date column that splits a server's table into days.
    date: str | None
    # A checksum of the lookup tables, on which the rows of every part depend.
    lookups: str = ""
    # Each part's stamp. There are none for a source that has no parts, and is read whole.
    stamps: Mapping[str, str] = field(default_factory=dict)
    # The parts that were read. The column FILE is an index into this list.
    read: list[str] = field(default_factory=list)
    # A (column, decision) pair for all that the reader inferred from the values, such as a type or a decimal mark.
    readings: set[tuple[str, str]] = field(default_factory=set)

    def among(self, stamps: Mapping[str, str]) -> Set[str]:
        """Record the source's parts, and return those to read."""
        self.stamps = stamps
        if not (chosen := self.choose(stamps)) and stamps:
            raise NothingNewError
        return chosen

    @property
    def is_partial(self) -> bool:
        return len(self.read) < len(self.stamps)
