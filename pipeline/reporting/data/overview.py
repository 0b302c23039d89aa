"""Picks the few findings that matter most, and words them, for the report's first page and for `explore` alike."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass, field

from pipeline.findings.changes.schema import OF_PERIODS
from pipeline.reporting import change_wording
from pipeline.reporting.data import changes, findings, forecasts, items, sequences, substitutes
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.groups import group_title
from pipeline.reporting.data.trading import Trading
from pipeline.reporting.wording import format_number, shorten
from pipeline.sales.schema import SALES_ITEMS
from pipeline.statements import load, sql
from pipeline.text import counted, money

_POINTS = 3
_ALL_HIGHLIGHTS = 1_000
_WELL_COVERED = 0.6
# A customer is overdue after so many of their usual gaps between visits, and at least so many days.
_OVERDUE_GAPS, _OVERDUE_DAYS = 3, 14
# An item is still on sale if it sold in so many of the last days.
_ON_SALE_DAYS = 28


class ItemName(str):
    """An item's caption within a sentence."""


@dataclass(frozen=True)
class Brief:
    """What one command found, in a few sentences."""

    command: str
    heading: str
    lead: str
    # Each point is a sentence in parts, of which some are an `ItemName`.
    points: Sequence[Sequence[str]] = ()
    # What a shop could do about it. It is empty if nothing was found.
    action: str = ""
    cautions: list[str] = field(default_factory=list)


def read_briefs(analysis: StoredAnalysis, trading: Trading | None) -> list[Brief]:
    """Give a brief for each kind of result that is not older than the loaded sales."""
    readers = {
        "compare": (_movement, [each.name for each in OF_PERIODS]),
        "affinities": (_together, ["highlights", "families"]),
        "rules": (_together, ["highlights", "families"]),
        "forecast": (_at_risk, forecasts.TABLES),
        "segment": (_segments, ["segments"]),
        "substitutes": (_droppable, substitutes.TABLES),
        "sequences": (_bought_next, sequences.TABLES),
    }
    runs = {run.command: run for run in analysis.past_runs}
    # Both write the highlights, so those are the later one's.
    for earlier in [each for each in runs if each in ("affinities", "rules")][:-1]:
        del runs[earlier]
    briefs = []
    for command, (read, tables) in readers.items():
        if command not in runs or not all(map(analysis.stored.has, tables)) or _is_stale(runs[command], trading):
            continue
        briefs.append(brief := read(analysis, command))
        if any(map(analysis.options_of(command).get, ("where", "window"))):
            brief.cautions.append("This is of only some of the sales.")
    return briefs


def _is_stale(run: Record, trading: Trading | None) -> bool:
    load_id = getattr(run, "load_id", None)
    return bool(trading and load_id and load_id < trading.sales.changed_by)


def _movement(analysis: StoredAnalysis, command: str) -> Brief:
    periods = changes.read_periods(analysis, 1)
    assert periods
    headline, _, *by_day = change_wording.headlines(periods)
    points: list[Sequence[str]] = []
    if len(periods.bridge) > 1 and (step := max(periods.bridge, key=lambda each: abs(each.effect))).effect:
        before, after = change_wording.side_by_side(step.before, step.after)
        effect = f"{'added' if step.effect > 0 else 'took off'} {money(abs(step.effect))}"
        points.append([f"Most came from {step.factor}: {before} before and {after} now, which {effect}."])
    movers: list[str] = []
    for each in periods.categories or periods.continuing:
        mover = shorten(each.name) if periods.categories else ItemName(shorten(each.name))
        movers += [mover, f" {'rose' if each.change > 0 else 'fell'} most, by {money(abs(each.change))}. "]
    points += [["Of the categories, " if periods.categories else "Of the items, ", *movers]] if movers else []
    lead = f"{change_wording.dates(periods)[:-1]}, with no allowance for the season. {headline}"
    action = "Check the stock and the price of what fell."
    return Brief(command, "How sales moved", lead, [*points, *([each] for each in by_day)], action)


def _together(analysis: StoredAnalysis, command: str) -> Brief:
    heading, lists = "What sells together", list(findings.highlights(analysis, _ALL_HIGHLIGHTS).values())
    if not lists:
        return Brief(command, heading, "Nothing stands out: chance could explain every pair.")
    names = items.look_up(analysis, (item for rows in lists for row in rows for item in row.items))
    has_money, points = any(row.excess_revenue for row in lists[0]), []

    def interest(row: Record) -> tuple[bool, float]:
        """Two items of one name, such as two flavours, come last."""
        labels = {names[item].removesuffix(f" ({item})") for item in row.items}
        return len(labels) == 1, -(row.excess_revenue or 0) if has_money else row.rank

    # Those across categories are the less obvious, so they lead, and then the two lists take turns.
    in_turn = itertools.zip_longest(*(sorted(rows, key=interest) for rows in reversed(lists)))
    for row in findings.without_repeated_items([row for rows in in_turn for row in rows if row])[:_POINTS]:
        parts: list[str] = [f"{group_title(row.group_key)}: "] if row.group_key else []
        for at, item in enumerate((*row.antecedent, *row.consequent)):
            parts += [" + ", ItemName(names[item])] if at else [ItemName(names[item])]
        figures = f": {row.count:,} of {counted(round(row.count / row.confidence), 'basket')} with the first"
        figures += f", {format_number(row.adjusted_lift, 2)} times chance"
        points.append([*parts, f"{figures}, {money(row.revenue or 0)} in sales." if has_money else f"{figures}."])
    lead = f"Beyond chance, and {'with most money in it' if has_money else 'surest'}:"
    return Brief(command, heading, lead, points, "Shelve, bundle or suggest these together.")


def _at_risk(analysis: StoredAnalysis, command: str) -> Brief:
    outlook = forecasts.read_outlook(analysis, 0)
    totals, table = outlook.totals, analysis.stored[forecasts.TABLES[0]]
    limits = {"gaps": _OVERDUE_GAPS, "days": _OVERDUE_DAYS, "most": _POINTS}
    rows = analysis.records(load("reporting/overview/overdue", forecasts=table, **limits))
    lead, points = outlook.overview()[0], []
    if totals.has_money and totals.at_risk:
        lead += f" Some {totals.slipping:,} should spend less than usual, which puts {money(totals.at_risk)} at risk."
    if rows:
        lead += f" Of those, {rows[0].total:,} {'is' if rows[0].total == 1 else 'are'} long overdue:"
    for row in rows:
        risk = f", with {money(row.at_risk)} at risk" if totals.has_money else ""
        habit = f"usually comes after {counted(round(row.usual_gap), 'day')}, but has been away for {row.days_silent:,}"
        points.append([f"Customer {shorten(row.customer)} {habit}{risk}."])
    action = "Get in touch with those who are overdue." if rows else "Plan for that much trade."
    return Brief(command, "Customers at risk", lead, points, action, outlook.cautions())


def _segments(analysis: StoredAnalysis, command: str) -> Brief:
    segments = sorted(analysis.read_table("segments", order_by="cluster"), key=lambda each: -(each.revenue or 0))
    total = counted(sum(each.customers for each in segments), "customer")
    points = [
        [f"{shorten(each.name)}: {each.customers:,} of {total}, with {each.revenue_share or 0:.0%} of their money."]
        for each in segments[:_POINTS]
    ]
    lead = f"Of {counted(len(segments), 'segment')}, these spend most:"
    return Brief(command, "Who the customers are", lead, points, "Give each segment a message of its own.")


def _droppable(analysis: StoredAnalysis, command: str) -> Brief:
    heading, tables = "What could be dropped", dict(zip(("substitutes", "review"), substitutes.TABLES, strict=True))
    stored = {key: analysis.stored[table] for key, table in tables.items()}
    gone = sql("SELECT NULL WHERE false")
    if analysis.stored.has(SALES_ITEMS.name):
        gone = load("reporting/overview/gone", items=analysis.stored[SALES_ITEMS.name], days=_ON_SALE_DAYS)
    query = load("reporting/overview/droppable", well_covered=_WELL_COVERED, gone=gone, most=_POINTS, **stored)
    rows = analysis.records(query)
    if not rows:
        return Brief(command, heading, "No item is shown to be mostly covered by a better seller.")
    review = substitutes.read_review(analysis, None, 0, 0)
    names = items.look_up(analysis, (code for row in rows for code in (row.item, row.substitute)))
    points = []
    for row in rows:
        risk = f"{review.figure(row.at_risk)} of {review.figure(row.sales)} in {review.measure} at risk"
        points.append(
            [ItemName(names[row.item]), f": {risk}. Its buyers also buy ", ItemName(names[row.substitute]), "."]
        )
    lead = (
        f"For {rows[0].total:,} of {counted(review.totals.item_count, 'item')}, most sales are to people who also buy "
        "a substitute that sells more. The best covered:"
    )
    action = "Try one shop or one month without one of these, and keep its substitute."
    return Brief(command, heading, lead, points, action)


def _bought_next(analysis: StoredAnalysis, command: str) -> Brief:
    found = sequences.read_what_follows(analysis, analysis.options_of(command), 1, 1)
    heading, names = "What is bought next", {code: ItemName(caption) for code, caption in found.captions.items()}
    if not found.next_purchases:
        return Brief(command, heading, f"Nothing stands out in what new buyers try {found.within}.")
    row = found.next_purchases[0]
    point = [
        f"Of {row.new_buyers:,} new buyers of ",
        names[row.item],
        f", {row.customers:,} tried ",
        names[row.next_item],
        f" {found.within}. Chance would give {format_number(row.expected, 2)}.",
    ]
    return Brief(command, heading, found.overview(), [point], "Show the second to new buyers of the first.")
