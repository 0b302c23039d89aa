"""`evaluate`"""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.affinities import AffinitiesOptions
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.fields import option, whole
from pipeline.options.sales import DEFAULT_COUNT, LENGTH, SuggestingOptions
from pipeline.recommending.schema import EVALUATION
from pipeline.reporting.terminal import suggestions
from pipeline.results.runs import Outcome
from pipeline.sources.source import source_of

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class EvaluateOptions(SuggestingOptions):
    """Try suggestions on your latest sales, beside best sellers. With --customer, try offers."""

    command: ClassVar[str] = "evaluate"
    topic: ClassVar[str] = "Suggestions"
    example: ClassVar[str] = "sales.csv --basket basket --item product --date date"

    holdout: str = option("28 days", LENGTH, "The last days, which are hidden from learning and then predicted.")
    min_count: int = option(
        DEFAULT_COUNT, whole(1), "For baskets: the fewest that a pair must meet in, as for affinities."
    )

    def check_together(self) -> None:
        self.require("basket", "item", "date")
        if self.repeats and not self.customer:
            raise InputError("--repeats is about what a customer buys again. Add --customer.")


def work(workspace: Workspace, options: EvaluateOptions) -> Outcome:
    from pipeline.findings.affinities import Wanted
    from pipeline.recommending.evaluation import Trial, evaluate
    from pipeline.sales.roles import sales_of

    trial = Trial(options.holdout, options.top, options.repeats, Wanted(options.min_count, AffinitiesOptions.max_pairs))
    return evaluate(workspace, source_of(options), sales_of(options), trial)


COMMAND = Command(EvaluateOptions, work, suggestions.evaluate, writes=(EVALUATION,))
