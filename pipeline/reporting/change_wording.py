"""Puts a comparison into sentences and small tables, which the terminal and the report share."""

from collections.abc import Callable, Iterator

from pipeline.reporting.data.analysis import Record
from pipeline.reporting.data.changes import StoredChanges, StoredPeriods
from pipeline.reporting.grid import Grid
from pipeline.reporting.wording import format_number
from pipeline.text import counted, money


def dates(periods: StoredPeriods) -> str:
    before, after = periods.before, periods.after
    return f"{after.first_day} to {after.last_day}, against {before.first_day} to {before.last_day}."


def headlines(periods: StoredPeriods) -> list[str]:
    """Say how revenue and the number of baskets moved."""
    before, after = periods.before, periods.after
    subject = "Revenue" if periods.has_amount else "Units sold"
    sentences = [
        f"{subject} {_moved_in_full(before.revenue, after.revenue)}.",
        f"Baskets {_moved_in_full(before.baskets, after.baskets)}.",
    ]
    if before.trading_days != after.trading_days:
        daily = (each.revenue / each.trading_days for each in (before, after))
        sentences.append(f"{subject} a trading day {_moved_in_full(*daily)}.")
    return sentences


def bridge(periods: StoredPeriods) -> Grid:
    subject = "revenue" if periods.has_amount else "units"
    rows = [(step.factor, *side_by_side(step.before, step.after), _moved(step.effect)) for step in periods.bridge]
    columns, effects = ("", "before", "after", f"so {subject}"), [step.effect for step in periods.bridge]
    return Grid("Where the change came from", columns, rows, text_columns=[0, 3], sort_keys={3: effects})


def movers(periods: StoredPeriods) -> Iterator[Grid]:
    """Tabulate the categories and the items that moved most. An empty table is left out."""
    kinds = (
        ("Categories that moved most", "category", periods.categories),
        ("Items that moved most, of those sold in both periods", "item", periods.continuing),
        (_title("New", "not bought in the period before", periods.new), "item", periods.new),
        (_title("Dropped", "bought only in the period before", periods.dropped), "item", periods.dropped),
    )
    for title, noun, records in kinds:
        if records:
            rows = [(_figure(each.before), _figure(each.after), _moved(each.change), each.name) for each in records]
            yield Grid(
                title,
                ("before", "after", "change", noun),
                rows,
                text_columns=[2, 3],
                total=records[0].items,
                noun="categories" if noun == "category" else "items",
                sort_keys={2: [each.change for each in records]},
            )


def verdict(changes: StoredChanges) -> list[str]:
    """Say how many rules differ, and why."""
    links, of_items, unexplained = changes.links.total, changes.of_items.total, changes.unexplained.total
    noun = "comparison" if changes.by else "rule"
    tested = f"Against {changes.against or 'the other groups'}: {counted(changes.tested, noun)}."
    if changes.min_count:
        pairs = counted(changes.tested // 2, "pair")
        tested = f"{pairs} of items met in {changes.min_count:,} baskets or more, and each was tested as two rules."
    if not (links or of_items or unexplained):
        return [tested, "No rule differs by more than chance could explain."]
    if not changes.has_causes:
        return [tested, f"In {counted(unexplained, noun)}, the confidence differs by more than chance."]
    found = [
        tested,
        f"In {counted(links, noun)}, the link between the items changed."
        if links
        else "No link between items is shown to have changed.",
    ]
    if of_items:
        found.append(f"In {counted(of_items, noun)}, the confidence changed because an item sold more or less.")
    if unexplained:
        found.append(f"In {counted(unexplained, noun)}, the confidence changed with no clear cause.")
    return found


def link_moved(changes: StoredChanges, change: Record) -> str:
    return _contrast(changes, change.other_adjusted_lift, change.adjusted_lift, _lift)


def confidence_moved(changes: StoredChanges, change: Record) -> str:
    return _contrast(changes, change.other_confidence, change.confidence, "{:.1%}".format)


def baskets_moved(changes: StoredChanges, change: Record) -> str:
    here, there = (
        f"{change.count:,} of {change.antecedent_count:,}",
        f"{change.other_count:,} of {change.other_antecedent_count:,}",
    )
    return f"{there} to {here}" if changes.against else here


def _contrast(changes: StoredChanges, there: float, here: float, write: Callable[[float], str]) -> str:
    """Say how a figure moved from the other side to this one, or how a group's stands beside the others'."""
    if not changes.against:
        return f"{write(here)} against {write(there)}"
    return f"{'rose' if here > there else 'fell'} from {write(there)} to {write(here)}"


def _lift(value: float) -> str:
    return f"{value:,.2f}" if value < 10 else f"{value:,.1f}"


def _title(kind: str, meaning: str, records: list[Record]) -> str:
    if not records:
        return ""
    return f"{kind}: {counted(records[0].items, 'item')} {meaning}, with sales of {_figure(abs(records[0].total))}"


def _figure(value: float) -> str:
    return f"{value:,.0f}" if value == round(value) else money(value)


def _moved(change: float) -> str:
    if not round(change, 2):
        return "did not change"
    return f"{'rose' if change > 0 else 'fell'} by {_figure(abs(change))}"


def _moved_in_full(before: float, after: float) -> str:
    if not round(after - before, 2):
        return f"stayed at {_figure(after)}"
    share = f" ({abs(after / before - 1):.1%})" if before > 0 else ""
    return f"{_moved(after - before)}{share}, from {_figure(before)} to {_figure(after)}"


def side_by_side(before: float, after: float) -> tuple[str, str]:
    """Write two figures to the same places, which are enough to show a change of about 0.1%."""
    largest = max(abs(before), abs(after))
    if largest < 0.1:
        return format_number(before), format_number(after)
    places = 0 if largest >= 1000 or (before == round(before) and after == round(after)) else 2 if largest >= 10 else 3
    return f"{before:,.{places}f}", f"{after:,.{places}f}"
