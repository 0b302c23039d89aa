"""The command `evaluate`: its options, and the call that does its work."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar

from pipeline.commands.affinities import AffinitiesOptions
from pipeline.commands.record import Command
from pipeline.errors import InputError
from pipeline.options.fields import flag, is_given, option, whole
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
        if not self.customer and (self.has_source or self.customer is not None):
            for key in ("repeats", "new", "cap"):
                if is_given(self, key):
                    raise InputError(f"{flag(key)} is about offers to customers. Add --customer.")


def work(workspace: Workspace, options: EvaluateOptions, tuning: Tuning | None = None) -> Outcome:
    from pipeline.findings.affinities import PairCriteria
    from pipeline.recommending.evaluation import EvaluationPlan, evaluate
    from pipeline.recommending.offers.run import OfferPlan
    from pipeline.sales.model import request_of

    offers = OfferPlan(options.top, options.repeats, options.new, options.cap)
    plan = EvaluationPlan(options.holdout, offers, PairCriteria(options.min_count, AffinitiesOptions.max_pairs))
    request = request_of(workspace, workspace.engine, options, tuning)
    if not options.customer:
        # Money tells a customer's refunds from their purchases. Neither it nor categories play a part for a basket.
        request = request.with_roles(amount=None, category=None)
    elif options.category is None:
        request = request.with_roles(category=request.find_category())
    return evaluate(request, plan)


COMMAND = Command(EvaluateOptions, work, suggestions.evaluate, writes=(EVALUATION,))
