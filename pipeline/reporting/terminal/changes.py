"""Builds the summary of `compare`."""

from pipeline.reporting import change_wording as wording
from pipeline.reporting.data.analysis import Record
from pipeline.reporting.data.changes import StoredChanges, read_changes, read_periods
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal.findings import with_groups
from pipeline.reporting.terminal.summaries import Finished

_SHOWN_LINKS, _SHOWN_OTHERS, _SHOWN_MOVERS = 10, 5, 3


def summary(finished: Finished) -> Summary:
    changes = read_changes(finished, _SHOWN_LINKS, _SHOWN_OTHERS)
    if not (periods := read_periods(finished, _SHOWN_MOVERS)):
        return [finished.headline("basket"), *_links(changes), *_confidences(changes)]
    return [
        finished.headline("line"),
        "",
        wording.dates(periods),
        *wording.headlines(periods),
        wording.bridge(periods),
        *wording.movers(periods),
        *_links(changes),
        "The tables bridge, movers and changes have all the rows.",
    ]


def _links(changes: StoredChanges) -> Summary:
    if not (rows := changes.links.rows):
        return [*wording.verdict(changes)]
    columns = {"adjusted lift": [wording.link_moved(changes, row) for row in rows]}
    return [
        *wording.verdict(changes),
        _grid("Links that changed", changes, rows, columns),
        "Adjusted lift: how many times as often the sides meet as they would by chance. "
        "These are the surest, with each item once.",
    ]


def _confidences(changes: StoredChanges) -> Summary:
    listings = {"An item sold more or less": changes.of_items, "No clear cause": changes.unexplained}
    grids = [_grid(title, changes, listing.rows, {}) for title, listing in listings.items() if listing.rows]
    return [*grids, "The changes table has them all."] if grids or changes.links.rows else []


def _grid(title: str, changes: StoredChanges, rows: list[Record], columns: dict[str, list[str]]) -> Grid:
    columns = columns | {
        "confidence": [wording.confidence_moved(changes, row) for row in rows],
        "baskets": [wording.baskets_moved(changes, row) for row in rows],
        "rule": [row.rule for row in rows],
    }
    return with_groups(title, changes.by, rows, columns)
