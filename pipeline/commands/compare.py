"""The command `compare`."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.findings.schema import CHANGES
from pipeline.mining.schema import RULES
from pipeline.options.common import Options
from pipeline.options.fields import option, text, whole
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal import summaries
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class CompareOptions(Options):
    """Say which rules really differ between two analyses, or between groups."""

    command: ClassVar[str] = "compare"
    topic: ClassVar[str] = "What sells together"
    example: ClassVar[str] = "--name later --against earlier"

    against: str | None = option(
        None, text("NAME"), "The analysis to set --name against. [default: each --by group against the others]"
    )
    max_changes: int = option(20_000_000, whole(1, 10**9), "Refuse a comparison of more rows than this.")

    @property
    def named_tables(self) -> list[tuple[str, str]]:
        return [(self.against, RULES.name)] if self.against else []

    def check_together(self) -> None:
        if (self.against or "").lower() == self.name.lower():
            raise InputError(f"--against {self.against} is the analysis itself. Name the other with --name.")


def work(workspace: Workspace, options: CompareOptions) -> Outcome:
    from pipeline.findings.changes import compare

    return compare(workspace, options.name, options.against, options.max_changes)


def summary(finished: summaries.Finished) -> Summary:
    assert isinstance(finished.run.options, CompareOptions)
    return summaries.changes(finished, finished.run.options.against)


COMMAND = Command(CompareOptions, work, summary, writes=(CHANGES,), builds_on=(RULES,))
