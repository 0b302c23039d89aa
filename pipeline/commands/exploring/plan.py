"""Chooses the analyses that the loaded sales allow, with settings that suit their size and their dates."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.commands import COMMANDS
from pipeline.options.fields import flag
from pipeline.options.sales import DEFAULT_COUNT, days_in
from pipeline.reporting.data.trading import Trading
from pipeline.reporting.wording import join_words

# The longest of these is taken that the sales cover twice over.
_PERIODS = ("13 weeks", "4 weeks", "7 days")
_HORIZONS = ("90 days", "30 days")
# In large sales, a pair needs one in so many of the baskets. Rarer ones are slow to test, and seldom worth acting on.
_BASKETS_FOR_EACH = 10_000
# Above so many lines, `sequences` takes about as long as all the other steps together.
_MOST_LINES_FOR_SEQUENCES = 1_000_000
# Nobody is a new buyer in the first four weeks, and a next purchase may take another month.
_LEAST_DAYS_FOR_SEQUENCES = 60
# With fewer customers, segments and risks are mostly chance.
_LEAST_CUSTOMERS = 100


@dataclass(frozen=True)
class PlannedStep:
    command: str
    options: dict[str, Any] = field(default_factory=dict)
    # Why it cannot run, if it cannot.
    obstacle: str | None = None


def plan(trading: Trading) -> list[PlannedStep]:
    """Give a step for each analysis, in the order in which they run."""
    steps = [
        _affinities(trading),
        _over_two_lengths(trading, "compare", "period", _PERIODS),
        _of_customers(trading, _over_two_lengths(trading, "forecast", "horizon", _HORIZONS)),
        _of_customers(trading, PlannedStep("segment")),
        PlannedStep("substitutes", {"within": "category"} if _has_plain_category(trading) else {}),
        _sequences(trading),
    ]
    return [
        PlannedStep(each.command, each.options, _lacking_roles(trading, each.command) or each.obstacle)
        for each in steps
    ]


def _lacking_roles(trading: Trading, command: str) -> str | None:
    lacking = [flag(each) for each in COMMANDS[command].options().required_roles if each not in trading.sales.roles]
    return f"no column was taken for {join_words(lacking)}." if lacking else None


def _affinities(trading: Trading) -> PlannedStep:
    min_count = int(float(f"{trading.sales.baskets / _BASKETS_FOR_EACH:.1g}"))
    return PlannedStep("affinities", {"min_count": min_count} if min_count > DEFAULT_COUNT else {})


def _over_two_lengths(trading: Trading, command: str, option: str, lengths: tuple[str, ...]) -> PlannedStep:
    """Plan a command that sets the last stretch of the sales against the one before."""
    for each in lengths:
        if trading.day_count >= 2 * days_in(each):
            return PlannedStep(command, {option: each})
    return PlannedStep(command, obstacle=_too_short(trading, 2 * days_in(lengths[-1])))


def _of_customers(trading: Trading, step: PlannedStep) -> PlannedStep:
    if (customers := trading.counts.get("customer", 0)) < _LEAST_CUSTOMERS:
        return PlannedStep(
            step.command, obstacle=f"that takes {_LEAST_CUSTOMERS} customers, and these sales have {customers}."
        )
    return step


def _sequences(trading: Trading) -> PlannedStep:
    if trading.day_count < _LEAST_DAYS_FOR_SEQUENCES:
        return PlannedStep("sequences", obstacle=_too_short(trading, _LEAST_DAYS_FOR_SEQUENCES))
    if trading.sales.lines > _MOST_LINES_FOR_SEQUENCES:
        return PlannedStep(
            "sequences", obstacle=f"it is slow above {_MOST_LINES_FOR_SEQUENCES:,} lines, so run it by itself."
        )
    return PlannedStep("sequences")


def _has_plain_category(trading: Trading) -> bool:
    """Whether `category` can only mean the load's, and not another column of that name."""
    from pipeline.sales.loaded.columns import ambiguous_roles

    return "category" in trading.sales.roles and "category" not in ambiguous_roles(trading.sales)


def _too_short(trading: Trading, days: int) -> str:
    return f"that takes {days} days of sales, and these cover {trading.day_count:,}."
