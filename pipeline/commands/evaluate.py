"""The command `evaluate`: its options, and the call that does its work."""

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

if TYPE_CHECKING:
    from pipeline.mining.tuning import Tuning
    from pipeline.results.workspace import Workspace


@dataclass(frozen=True)
class EvaluateOptions(SuggestingOptions):
    """Try suggestions on your latest sales, beside best sellers. With --customer, try offers."""

    command: ClassVar[str] = "evaluate"
    topic: ClassVar[str] = "Suggestions"
    example: ClassVar[str] = "sales.csv --basket basket --item product --date date"
    needed_roles: ClassVar[tuple[str, ...]] = ("basket", "item", "date")

    holdout: str = option("28 days", LENGTH, "The last days, which are hidden from learning and then predicted.")
    min_count: int = option(
        DEFAULT_COUNT, whole(1), "For baskets: the fewest that a pair must meet in, as for affinities."
    )

    def check_together(self) -> None:
        super().check_together()
        # With no source, a customer that is not named may yet come from the loaded sales.
        if self.repeats and not self.customer and (self.has_source or self.customer is not None):
            raise InputError("--repeats is about what a customer buys again. Add --customer.")


def work(workspace: Workspace, options: EvaluateOptions, tuning: Tuning | None = None) -> Outcome:
    from pipeline.findings.affinities import PairCriteria
    from pipeline.recommending.evaluation import EvaluationPlan, evaluate
    from pipeline.sales.model import request_of

    pair_criteria = PairCriteria(options.min_count, AffinitiesOptions.max_pairs)
    plan = EvaluationPlan(options.holdout, options.top, options.repeats, pair_criteria)
    request = request_of(workspace, workspace.engine, options, tuning).with_roles(category=None)
    # Money tells a customer's refunds from their purchases, and plays no part in suggestions for a basket.
    return evaluate(request if options.customer else request.with_roles(amount=None), plan)


COMMAND = Command(EvaluateOptions, work, suggestions.evaluate, writes=(EVALUATION,))
