"""What has been settled of the sales' columns so far, and how one is chosen among several candidates."""

from collections.abc import Callable, Iterable, Sequence, Set
from dataclasses import dataclass, field
from typing import Any

from pipeline.errors import AmbiguousError
from pipeline.options.fields import ABSENT, flag, names
from pipeline.options.sales import ROLES
from pipeline.sales.detection.sample import SourceSample
from pipeline.statements import Sql
from pipeline.text import fold


@dataclass
class Choices:
    sample: SourceSample
    # The options that the user gave, by name. `none` counts as given.
    given: dict[str, Any]
    # The roles that the command wants found. Others are looked for only as evidence, and never refused.
    wanted: Set[str]
    found: dict[str, Any] = field(default_factory=dict)
    # Sentences for the user, on what the options alone do not say.
    remarks: list[str] = field(default_factory=list)

    def __getitem__(self, option: str) -> Any:
        return self.given.get(option, self.found.get(option))

    def is_open(self, option: str) -> bool:
        return self[option] is None

    @property
    def free_columns(self) -> list[str]:
        """The columns that have no role yet. A part of a basket's key, such as its date or its store, may have two."""
        roles = ROLES if len(self.columns_of("basket")) < 2 else [each for each in ROLES if each != "basket"]
        taken = {fold(each) for role in roles for each in self.columns_of(role)}
        return [each for each in self.sample.columns if fold(each) not in taken]

    @property
    def own_columns(self) -> list[str]:
        """Those of them that are the source's own, and not a lookup table's."""
        return [each for each in self.free_columns if each not in self.sample.table.looked_up]

    @property
    def basket_key(self) -> list[Sql]:
        if self["basket"] is ABSENT and self["customer"] and self["date"]:
            return [self.sample.text(self["customer"]), self.sample.day(self["date"])]
        return [self.sample.text(each) for each in self.columns_of("basket")]

    def columns_of(self, role: str) -> Sequence[str]:
        value = self[role]
        return () if not value else names(value) if role in ("basket", "label") else (value,)

    def pick(self, role: str, ranks: Iterable[Sequence[str]], value: Callable[[str], Sql] | None = None) -> str | None:
        """Choose the column of the first rank that has any. Several of one rank must say the same, by their `value`."""
        value = value or self.sample.text
        first, *others = next(filter(None, ranks), [None])
        if first is None:
            return None
        if rivals := [each for each in others if each and not self.sample.are_alike(value(first), value(each))]:
            columns = [first, *rivals]
            self.doubt(role, f"{' or '.join(columns)} could be the {flag(role)}, and they differ", columns)
        return first

    def doubt(self, role: str, cause: str, values: Sequence[object]) -> None:
        """Refuse the sales, with a reading for each of these values, if the command wants this role."""
        if role in self.wanted:
            raise AmbiguousError(f"{cause}. Run the one that is meant:", [{role: each} for each in values])
