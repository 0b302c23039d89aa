"""The `report` command, which writes the results as one HTML file."""

from __future__ import annotations

import os
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import OUTPUT_FILE, option
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.results.runs import Outcome
from pipeline.results.schema import RUNS

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class ReportOptions(Options):
    """Write the results as one HTML file that opens with no network."""

    command: ClassVar[str] = "report"
    topic: ClassVar[str] = "Using the results"
    example: ClassVar[str] = "--output report.html"

    output: str | os.PathLike[str] = option("report.html", OUTPUT_FILE, "The file to write.")

    def check_together(self) -> None:
        if Path(self.output).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--output must end in .html; got {self.output}.")


def work(workspace: Workspace, options: ReportOptions) -> Outcome:
    from pipeline.reporting.html.report import write_report

    write_report(workspace, options.name, Path(options.output))
    return Outcome()


def summary(finished: Finished) -> Summary:
    assert isinstance(finished.run.options, ReportOptions)
    return [f"Wrote {finished.run.options.output}."]


COMMAND = Command(ReportOptions, work, summary, builds_on=(RUNS,))
