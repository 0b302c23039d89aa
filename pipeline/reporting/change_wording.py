"""Puts a comparison into sentences and small tables, which the terminal and the report share."""

from collections.abc import Iterator

from pipeline.reporting.data.analysis import Record
from pipeline.reporting.data.changes import StoredChanges, StoredPeriods
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import format_number
from pipeline.text import counted, money


def dates(periods: StoredPeriods) -> str:
    before, after = periods.before, periods.after
    return f"{after.first_day} to {after.last_day}, against {before.first_day} to {before.last_day}."


def headline(periods: StoredPeriods) -> str:
    """Say how revenue and the number of baskets moved."""
    before, after = periods.before, periods.after
    subject = "Revenue" if periods.has_amount else "Units sold"
    sentences = [
        f"{subject} {_moved_in_full(before.revenue, after.revenue, is_whole=not periods.has_amount)}.",
        f"Baskets {_moved_in_full(before.baskets, after.baskets, is_whole=True)}.",
    ]
    if before.trading_days != after.trading_days:
        daily = (each.revenue / each.trading_days for each in (before, after))
        sentences.append(f"{subject} a trading day {_moved_in_full(*daily)}.")
    return " ".join(sentences)


def bridge(periods: StoredPeriods) -> Grid:
    subject = "revenue" if periods.has_amount else "units"
    rows = [(step.factor, *_side_by_side(step.before, step.after), _moved(step.effect)) for step in periods.bridge]
    return Grid("Where the change came from", ("", "before", "after", f"so {subject}"), rows, text_columns=[0, 3])


def movers(periods: StoredPeriods) -> Iterator[Grid]:
    """Tabulate the categories and the items that moved most. An empty table is left out."""
    kinds = (
        ("Categories that moved most", "category", periods.categories),
        ("Items that moved most, of those sold in both periods", "item", periods.continuing),
        (_title("New", "not bought in the period before", periods.new), "item", periods.new),
        (_title("Dropped", "bought only in the period before", periods.dropped), "item", periods.dropped[::-1]),
    )
    for title, noun, records in kinds:
        if records:
            rows = [(money(each.before), money(each.after), _moved(each.change), each.name) for each in records]
            yield Grid(title, ("before", "after", "change", noun), rows, text_columns=[2, 3])


def verdict(changes: StoredChanges) -> str:
    """Say how many rules differ, and why."""
    other = f"Against {changes.against or 'the other groups'}"
    links, of_items, unexplained = changes.links.total, changes.of_items.total, changes.unexplained.total
    tested = counted(changes.tested, "comparison")
    if changes.min_count:
        tested = (
            f"{counted(changes.tested, 'rule')} between two items that met in {changes.min_count:,} baskets or more"
        )
    if not (links or of_items or unexplained):
        return f"{other}, none of {tested} differs by more than chance could explain."
    if not changes.has_causes:
        return f"{other}, {unexplained:,} of {tested} differ by more than chance."
    parts = [f"{other}, the link between the items changed in {f'{links:,}' if links else 'none'} of {tested}."]
    if of_items:
        parts.append(f"In {of_items:,}, the confidence changed because an item sold more or less.")
    if unexplained:
        parts.append(f"In {unexplained:,}, it changed for no clear cause.")
    return " ".join(parts)


def link_moved(change: Record) -> str:
    """Say how a link's adjusted lift moved, from the other side to this one."""
    verb = "rose" if change.adjusted_lift > change.other_adjusted_lift else "fell"
    return f"{verb} from {_lift(change.other_adjusted_lift)} to {_lift(change.adjusted_lift)}"


def confidence_moved(change: Record) -> str:
    verb = "rose" if change.confidence > change.other_confidence else "fell"
    return f"{verb} from {change.other_confidence:.1%} to {change.confidence:.1%}"


def _lift(value: float) -> str:
    return f"{value:,.2f}" if value < 10 else f"{value:,.1f}"


def _title(kind: str, meaning: str, records: list[Record]) -> str:
    if not records:
        return ""
    return f"{kind}: {counted(records[0].items, 'item')} {meaning}, worth {money(abs(records[0].total))}"


def _moved(change: float, *, is_whole: bool = False) -> str:
    if not round(change, 2):
        return "did not change"
    size = f"{abs(change):,.0f}" if is_whole and change == round(change) else money(abs(change))
    return f"{'rose' if change > 0 else 'fell'} by {size}"


def _moved_in_full(before: float, after: float, *, is_whole: bool = False) -> str:
    old, new = (f"{each:,.0f}" if is_whole and each == round(each) else money(each) for each in (before, after))
    if not round(after - before, 2):
        return f"stayed at {new}"
    share = f" ({abs(after / before - 1):.1%})" if before > 0 else ""
    return f"{_moved(after - before, is_whole=is_whole)}{share}, from {old} to {new}"


def _side_by_side(before: float, after: float) -> tuple[str, str]:
    """Write two figures to the same places, which are enough to show a change of about 0.1%."""
    largest = max(abs(before), abs(after))
    if largest < 0.1:
        return format_number(before), format_number(after)
    places = 0 if largest >= 1000 or (before == round(before) and after == round(after)) else 2 if largest >= 10 else 3
    return f"{before:,.{places}f}", f"{after:,.{places}f}"
