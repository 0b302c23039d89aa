"""The command `compare`."""

from __future__ import annotations

import dataclasses
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.findings.changes.schema import OF_ANY_COMPARISON, OF_PERIODS
from pipeline.findings.schema import HIGHLIGHTS, PAIRS
from pipeline.mining.schema import RULES
from pipeline.options import fields
from pipeline.options.common import Options
from pipeline.options.fields import Kind, choice, flag, option, text, whole
from pipeline.options.sales import LENGTH, DatedOptions, ExcludeOptions, ItemOptions
from pipeline.reporting.terminal import changes
from pipeline.results.runs import Outcome
from pipeline.sources.source import rereadable

if TYPE_CHECKING:
    from pipeline.mining.tuning import Tuning
    from pipeline.results.workspace import Workspace

_MINED_TABLES = {"rules": RULES, "affinities": PAIRS}
# Besides the options of every command, these have a use without --period.
_OF_ANALYSES = ("against", "using", "include", "max_changes")


class Comparable(ABC):
    """A result in Python, which can stand for an analysis's name."""

    @abstractmethod
    def _origin(self) -> tuple[Workspace, str, str]:
        """Give the workspace that has its tables, its name, and the command that made it."""


def _analysis(value: object) -> object:
    return value if isinstance(value, Comparable) else text("NAME").convert(value)


@dataclass(frozen=True)
class CompareOptions(ExcludeOptions, ItemOptions, DatedOptions):
    """Say what really changed: between two periods of the sales, two analyses, or groups."""

    command: ClassVar[str] = "compare"
    topic: ClassVar[str] = "What sells together"
    example: ClassVar[str] = '--period "13 weeks"'
    needed_roles: ClassVar[tuple[str, ...]] = ("basket", "item", "date")

    period: str | None = option(
        None, LENGTH, "Set so long a time of the sales, up to --as-of, against the same before."
    )
    against: str | Comparable | None = option(
        None,
        Kind("NAME", "the name of an analysis or, in Python, a result", _analysis),
        "The analysis to set --name against. [default: each --by group against the others]",
    )
    using: str | None = option(
        None, choice(*_MINED_TABLES), "Whose results to compare. [default: the last to run, of those that both have]"
    )
    min_count: int | None = option(
        None,
        whole(1),
        "With --period, the fewest baskets that a pair needs to be tested. [default: 20, or more for large sales]",
    )
    max_changes: int = option(20_000_000, whole(1, 10**9), "Refuse a comparison of more rows than this.")

    @property
    def named_tables(self) -> list[tuple[str, str]]:
        if not isinstance(self.against, str):
            return super().named_tables
        return [(self.against, _MINED_TABLES.get(self.using or "", HIGHLIGHTS).name)]  # Both commands write highlights.

    @property
    def uses_loaded_sales(self) -> bool:
        return bool(self.period) and super().uses_loaded_sales

    @property
    def is_standalone(self) -> bool:
        return bool(self.period)

    def check_together(self) -> None:
        if self.period:
            for key in ("against", "using", "window"):
                if getattr(self, key):
                    raise InputError(f"--period sets the sales against their own past. Leave out {flag(key)}.")
            return super().check_together()
        for key in (field.name for field in dataclasses.fields(self)):
            if fields.is_given(self, key) and not (key in _OF_ANALYSES or hasattr(Options, key)):
                given = "A source" if key == "source" else flag(key)
                raise InputError(
                    f'{given} is for comparing periods of the sales. Add one, such as --period "13 weeks".'
                )
        if isinstance(self.against, str) and self.against.lower() == self.name.lower():
            raise InputError(f"--against {self.against} is the analysis itself. Name the other with --name.")
        return None


def work(workspace: Workspace, options: CompareOptions, tuning: Tuning | None = None) -> Outcome:
    if options.period:
        return _compare_periods(workspace, options, options.period, tuning)
    from pipeline.findings.changes.analyses import MinedAnalysis, compare

    theirs = None
    if isinstance(options.against, Comparable):
        other_workspace, name, command = options.against._origin()
        theirs = MinedAnalysis(other_workspace, name, command if command in _MINED_TABLES else None)
    elif options.against:
        theirs = MinedAnalysis(workspace, options.against, None)
    ours = MinedAnalysis(workspace, options.name, options.using)
    return compare(ours, theirs, fields.names(options.include), options.max_changes)


def _compare_periods(workspace: Workspace, options: CompareOptions, length: str, tuning: Tuning | None) -> Outcome:
    from pipeline.findings.changes.periods import compare
    from pipeline.mining.tuning import Tuning
    from pipeline.sales.model import request_of

    tuning = tuning or Tuning()
    options = dataclasses.replace(options, source=rereadable(options.source))
    request = request_of(workspace, workspace.engine, options, tuning)
    if options.category is None:
        request = request.with_roles(category=request.find_category())
    if request.roles.category == request.roles.item:  # The categories would only repeat the items.
        request = request.with_roles(category=None)
    return compare(request, length, options.min_count, options.max_changes, tuning)


COMMAND = Command(
    CompareOptions,
    work,
    changes.summary,
    writes=(*OF_ANY_COMPARISON, *OF_PERIODS),
    outdates=OF_PERIODS,
    builds_on=tuple(_MINED_TABLES.values()),
)
