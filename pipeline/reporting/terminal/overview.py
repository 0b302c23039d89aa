"""Lays out the one screen that `explore` prints."""

from collections.abc import Mapping, Sequence

from pipeline.options.fields import as_flags
from pipeline.options.sales import ROLES
from pipeline.reporting.data.overview import Brief
from pipeline.reporting.data.trading import Trading
from pipeline.text import counted

# The options of a load that may have been found, besides the roles.
_FOUND_TOO = ("layout", "delimiter", "item_delimiter", "fill", "where", "null", "query")
_SHOWN_POINTS = 2
# With fewer baskets, their number is the likeliest reason that nothing is found.
_FEW_BASKETS = 1_000


def screen(
    trading: Trading,
    remarks: Sequence[str],
    briefs: Sequence[Brief],
    commands: Mapping[str, str],
    left_out: Sequence[str],
) -> list[str]:
    """Give the lines. `commands` has, by name, each command as it would be typed to see all that it found."""
    options = trading.sales.all_options
    taken = {each: options[each] for each in (*ROLES, *_FOUND_TOO) if each in options}
    taken = {each: value for each, value in taken.items() if value != "none" or each == "basket"}
    lines = [f"Read as: {as_flags(taken)}", *remarks, " ".join(filter(None, [trading.size(), trading.takings()])), ""]
    found = [each for each in briefs if each.action]
    for each in found:
        details = ["".join(point).strip() for point in each.points[:_SHOWN_POINTS]]
        details += [*each.cautions, f"$ {commands[each.command]}"]
        lines += [f"{each.heading}. {each.lead}", *(f"  {detail}" for detail in details), ""]
    if not any(each.command not in ("compare", "segment", "forecast") for each in found) and "item" in trading.counts:
        baskets = trading.sales.baskets
        why = (
            f" {counted(baskets, 'basket')} are too few to show any but a strong pattern."
            if baskets < _FEW_BASKETS
            else ""
        )
        lines.append(f"Nothing stands out among the items: chance could explain it all.{why}")
    else:
        lines += [f"{each.heading}. {each.lead}" for each in briefs if not each.action]
    if "item" in trading.counts:
        left_out = [*left_out, "Not run: rules, for sets of three or more items; offers, for each customer's own list."]
    return [*lines, *left_out]
