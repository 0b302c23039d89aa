"""Says which sales a result is of: their dates, any condition on their lines, and any groups."""

import json
from datetime import date, timedelta
from typing import Any

from pipeline.mining.schema import PAIR_BASKETS, RULE_BASKETS
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.loaded import loaded_sales
from pipeline.reporting.data.trading import Trading, read_trading
from pipeline.reporting.wording import join_words, shorten
from pipeline.sales import window
from pipeline.statements import sql

_BASKETS = {"rules": RULE_BASKETS.view.name, "affinities": PAIR_BASKETS.view.name}
_LONGEST_CONDITION = 300
# The first day is None where no result records it.
_Span = tuple[date | None, date]


class Scopes:
    """Words the scope of any run. It reads each set of loaded sales once."""

    def __init__(self) -> None:
        self._tradings: dict[str, Trading | None] = {}

    def describe(self, analysis: StoredAnalysis, run: Record) -> str:
        options, loaded = json.loads(run.parameters), loaded_sales(analysis, run)
        trading = self._trading(loaded) if loaded else None
        is_stale = bool(trading and run.load_id < trading.sales.changed_by)
        span = _span(analysis, run, options, None if is_stale else trading)
        conditions = [loaded.options_of("load").get("where") if loaded else None, options.get("where")]
        sentences = [_dates(span, is_of_sales="basket" in options)]
        if wanted := [f"“{shorten(' '.join(each.split()), _LONGEST_CONDITION)}”" for each in conditions if each]:
            sentences.append(f"Only where {join_words(wanted)}.")
        if options.get("query"):
            sentences.append("Only what a query chose.")
        if by := options.get("by"):
            sentences.append(f"Each {join_words(list(map(shorten, by)))} apart.")
        if is_stale:
            sentences.append("The sales have changed since.")
        return " ".join(filter(None, sentences))

    def _trading(self, loaded: StoredAnalysis) -> Trading | None:
        if loaded.stored.schema not in self._tradings:
            self._tradings[loaded.stored.schema] = read_trading(loaded)
        return self._tradings[loaded.stored.schema]


def _dates(span: _Span | None, *, is_of_sales: bool) -> str:
    if not span:
        return "The dates of these sales are not known." if is_of_sales else ""
    first, last = span
    return f"Sales from {first} to {last}." if first else f"Sales up to {last}."


def _span(analysis: StoredAnalysis, run: Record, options: dict[str, Any], trading: Trading | None) -> _Span | None:
    """Find a run's first and last days in what it stored or, failing that, from its options and the loaded sales."""
    if stored := _stored_span(analysis, run.command):
        return stored
    if not run.last_day:
        return None
    last = date.fromisoformat(options["as_of"]) if options.get("as_of") else run.last_day
    starts = []
    if options.get("window") not in (None, "none"):
        starts.append(window.first_day(last, options["window"]))
    # A condition may be on the date.
    if trading and trading.span and not options.get("where"):
        starts.append(trading.span[0])
    return max(starts, default=None), min(last, run.last_day)


def _stored_span(analysis: StoredAnalysis, command: str) -> _Span | None:
    from pipeline.segmenting import settings

    if command == "segment" and (saved := settings.load(analysis.engine, analysis.stored)):
        last = date.fromisoformat(saved.as_of)
        return (last - timedelta(saved.days - 1), last) if last > date.min else None
    if command == "compare" and analysis.stored.has("periods"):
        before, after = analysis.read_table("periods", order_by="first_day")
        return before.first_day, after.last_day
    if command not in _BASKETS or not analysis.stored.has(table := _BASKETS[command]):
        return None
    query = "SELECT day, count(*) FROM (SELECT $day AS day FROM $baskets) WHERE day IS NOT NULL GROUP BY day"
    days = dict(analysis.rows(sql(query, day=analysis.column_or_null(table, "day"), baskets=analysis.stored[table])))
    if not days:
        return None
    return window.start_of(days), window.period_from_counts(window.Window(needs_last_day=False), days).as_of
