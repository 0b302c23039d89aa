"""Chooses the analyses that the loaded sales allow, with settings that suit their size and their dates."""

from dataclasses import dataclass, field
from typing import Any

from pipeline.commands import COMMANDS
from pipeline.options.fields import flag
from pipeline.options.sales import DEFAULT_COUNT, days_in
from pipeline.reporting.data.trade import Trade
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
class Step:
    command: str
    options: dict[str, Any] = field(default_factory=dict)
    # Why it cannot run, if it cannot.
    obstacle: str | None = None


def plan(trade: Trade) -> list[Step]:
    """Give a step for each analysis, in the order in which they run."""
    steps = [
        _affinities(trade),
        _over_two_lengths(trade, "compare", "period", _PERIODS),
        _of_customers(trade, _over_two_lengths(trade, "forecast", "horizon", _HORIZONS)),
        _of_customers(trade, Step("segment")),
        Step("substitutes", {"within": "category"} if _has_plain_category(trade) else {}),
        _sequences(trade),
    ]
    return [Step(each.command, each.options, _lacking_roles(trade, each.command) or each.obstacle) for each in steps]


def _lacking_roles(trade: Trade, command: str) -> str | None:
    lacking = [flag(each) for each in COMMANDS[command].options().required_roles if each not in trade.sales.roles]
    return f"no column was taken for {join_words(lacking)}." if lacking else None


def _affinities(trade: Trade) -> Step:
    min_count = int(float(f"{trade.sales.baskets / _BASKETS_FOR_EACH:.1g}"))
    return Step("affinities", {"min_count": min_count} if min_count > DEFAULT_COUNT else {})


def _over_two_lengths(trade: Trade, command: str, option: str, lengths: tuple[str, ...]) -> Step:
    """Plan a command that sets the last stretch of the sales against the one before."""
    for each in lengths:
        if trade.day_count >= 2 * days_in(each):
            return Step(command, {option: each})
    return Step(command, obstacle=_too_short(trade, 2 * days_in(lengths[-1])))


def _of_customers(trade: Trade, step: Step) -> Step:
    if (customers := trade.counts.get("customer", 0)) < _LEAST_CUSTOMERS:
        return Step(
            step.command, obstacle=f"that takes {_LEAST_CUSTOMERS} customers, and these sales have {customers}."
        )
    return step


def _sequences(trade: Trade) -> Step:
    if trade.day_count < _LEAST_DAYS_FOR_SEQUENCES:
        return Step("sequences", obstacle=_too_short(trade, _LEAST_DAYS_FOR_SEQUENCES))
    if trade.sales.lines > _MOST_LINES_FOR_SEQUENCES:
        return Step("sequences", obstacle=f"it is slow above {_MOST_LINES_FOR_SEQUENCES:,} lines, so run it by itself.")
    return Step("sequences")


def _has_plain_category(trade: Trade) -> bool:
    """Whether `category` can only mean the load's, and not another column of that name."""
    from pipeline.sales.loaded.columns import ambiguous_roles

    return "category" in trade.sales.roles and "category" not in ambiguous_roles(trade.sales)


def _too_short(trade: Trade, days: int) -> str:
    return f"that takes {days} days of sales, and these cover {trade.day_count:,}."
