"""Reads the first highlights, families and pairs kept apart, for the terminal and the report alike.

Every record has a `group_key` and its `items`. The SQL file that gives it names its other columns.
"""

from pipeline.findings.schema import FAMILIES, HIGHLIGHTS, PAIRS
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.items import captions

# So many rows are read for each that is shown, since most repeat an item of a row before them.
_PAIRS_READ = 200


def highlights(analysis: StoredAnalysis, most: int) -> list[Record]:
    """Read the first highlights. Groups take turns, and a set of items that stands out in several is given once."""
    families = analysis.stored["families"]
    query = analysis.query_over(HIGHLIGHTS, "reporting/findings/leading_highlights", families=families, most=most)
    return analysis.records(query)


def pairs_apart(analysis: StoredAnalysis, most: int) -> list[Record]:
    """Read the pairs that most surely share a basket less often than chance, with no item twice."""
    names = captions(analysis, ["_pair_items"])
    query = analysis.query_over(PAIRS, "reporting/findings/pairs_apart", captions=names, most=_PAIRS_READ * most)
    return without_repeated_items(analysis.records(query))[:most]


def families(analysis: StoredAnalysis) -> list[Record]:
    """Read every family, from the best selling."""
    query = analysis.query_over(FAMILIES, "reporting/findings/family_members", captions=captions(analysis))
    return analysis.records(query)


def without_repeated_items(rows: list[Record]) -> list[Record]:
    kept, seen = [], set[str]()
    for row in rows:
        if seen.isdisjoint(row.items):
            seen.update(row.items)
            kept.append(row)
    return kept
