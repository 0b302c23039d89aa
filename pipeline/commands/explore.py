"""The command `explore`: its options, and the call that does its work."""

from __future__ import annotations

import os
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.load import LoadOptions
from pipeline.commands.record import Command
from pipeline.commands.report import ReportOptions
from pipeline.options.fields import OUTPUT_FILE, option
from pipeline.results.runs import Outcome

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class ExploreOptions(LoadOptions):
    """Load the sales, run each analysis that their columns allow, and write the report."""

    command: ClassVar[str] = "explore"
    example: ClassVar[str] = "sales.csv"

    output: str | os.PathLike[str] = option("report.html", OUTPUT_FILE, "The report to write.")
    job: str | os.PathLike[str] | None = option(
        None, OUTPUT_FILE, "Also write these steps as a job file, for cron or make."
    )

    def check_together(self) -> None:
        super().check_together()
        ReportOptions(output=self.output)  # It refuses a name that is no report's.


def work(workspace: Workspace, options: ExploreOptions) -> Outcome:
    from pipeline.commands.exploring.run import explore

    return explore(workspace, options)


_STEPS = ("load", "affinities", "compare", "forecast", "segment", "substitutes", "sequences")
COMMAND = Command(ExploreOptions, work, lambda finished: [], runs=_STEPS)
