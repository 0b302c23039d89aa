"""Reads the first highlights, families and pairs kept apart, for the terminal and the report alike.

Every record has a `group_key` and its `items`. The SQL file that gives it names its other columns.
"""

from collections.abc import Mapping
from typing import Any

from pipeline.findings.schema import FAMILIES, HIGHLIGHTS, PAIRS
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.items import captions
from pipeline.reporting.wording import join_words
from pipeline.statements import Value, sql

# So many rows are read for each that is shown, since most repeat an item of a row before them.
_PAIRS_READ = 200
_FIRST_ROWS = 10


def highlights(analysis: StoredAnalysis, most: int, *, with_repeats: bool = False) -> dict[str, list[Record]]:
    """Read the first highlights, under a title. Those across categories get a list of their own, if there are others.

    Groups take turns, and a set of items that stands out in several is given once, unless `with_repeats`.
    """
    is_across = sql("$column IS TRUE", column=analysis.column_or_null("highlights", "is_across"))

    def read(is_wanted: Value, most: int) -> list[Record]:
        query = analysis.query_over(
            HIGHLIGHTS,
            "reporting/findings/leading_highlights",
            families=analysis.stored["families"],
            excess_revenue=analysis.column_or_null("highlights", "excess_revenue"),
            is_wanted=is_wanted,
            with_repeats=with_repeats,
            most=most,
        )
        return analysis.records(query)

    if 0 < analysis.count("highlights", is_across) < analysis.count("highlights"):
        each = most if with_repeats else most * 2 // 3
        return {
            "Highlights within a category": read(sql("NOT $test", test=is_across), each),
            "Highlights across categories": read(is_across, each),
        }
    rows = read(True, most)
    return {"Highlights": rows} if rows else {}


def chance_allows_for(options: Mapping[str, Any]) -> str:
    """Say what the expected counts of a run with these options allow for."""
    given = [words for role, words in (("date", "their days"), ("store", "their stores")) if options.get(role)]
    return join_words(["the sizes of the baskets", *given])


def why_else_apart(options: Mapping[str, Any]) -> str:
    """Say what, other than being substitutes, could keep items apart in a run with these options."""
    unknown = [word for role, word in (("date", "time"), ("store", "place")) if not options.get(role)]
    return "have different buyers" + (f", or were not on sale at the same {' or '.join(unknown)}" if unknown else "")


def pairs_apart(analysis: StoredAnalysis, most: int, *, with_repeats: bool = False) -> list[Record]:
    """Read the pairs that most surely share a basket less often than chance."""
    names = captions(analysis, ["_pair_items"])
    query = analysis.query_over(
        PAIRS, "reporting/findings/pairs_apart", captions=names, most=rows_to_read(most, _PAIRS_READ)
    )
    return varied(analysis.records(query), most, with_repeats=with_repeats)


def families(analysis: StoredAnalysis) -> list[Record]:
    """Read every family, from the best selling."""
    query = analysis.query_over(FAMILIES, "reporting/findings/family_members", captions=captions(analysis))
    return analysis.records(query)


def rows_to_read(most: int, for_each: int) -> int:
    """Say how many rows to read so that the first of them, which a reader sees, need not repeat an item."""
    return max(most, for_each * min(most, _FIRST_ROWS))


def varied(rows: list[Record], most: int, *, with_repeats: bool) -> list[Record]:
    """Keep the first rows that have no item twice. With repeats, the rest follow the first few of those."""
    first = without_repeated_items(rows)
    if not with_repeats:
        return first[:most]
    leading = {id(row) for row in first[:_FIRST_ROWS]}
    return sorted(rows, key=lambda row: id(row) not in leading)[:most]


def without_repeated_items(rows: list[Record]) -> list[Record]:
    kept, seen = [], set[str]()
    for row in rows:
        if seen.isdisjoint(row.items):
            seen.update(row.items)
            kept.append(row)
    return kept
