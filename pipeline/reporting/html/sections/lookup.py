"""Gathers the facts that every analysis has on each item, as the JSON that `lookup.js` reads."""

from collections.abc import Iterator, Sequence
from typing import Any

from pipeline.findings.changes.schema import CHANGES
from pipeline.findings.schema import HIGHLIGHTS, PAIRS
from pipeline.mining.output import stored_groups
from pipeline.mining.schema import ITEMS
from pipeline.recommending.schema import NEIGHBOURS, OFFERS, RANGE_REVIEW, SUBSTITUTES
from pipeline.reporting.data import findings, items
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.groups import group_key, group_title
from pipeline.reporting.html.templates import SectionContent
from pipeline.reporting.wording import shorten
from pipeline.sequencing.schema import NEXT_PURCHASES, REPURCHASES
from pipeline.statements import Sql, Value, load, sql

# An item has at most so many facts on one topic, and so many neighbours in one fact.
_FACTS_PER_ITEM, _NEIGHBOURS = 3, 5
# Each topic's title, its text with a place for each of a fact's figures, its table, and its SQL file.
_TOPICS = (
    ("Highlights", "{0}% of the time, in {1} baskets: {2} times chance.", HIGHLIGHTS, "item_highlights"),
    ("Customers also bought", "", NEIGHBOURS, "item_neighbours"),
    ("Seldom bought with", "Baskets with both: {0}, where chance would give {1}.", PAIRS, "item_apart"),
    ("Bought in its place", "Its substitutes cover {0}% of its sales.", SUBSTITUTES, "item_substitutes"),
    (
        "Tried next",
        "{0} of {1} new buyers, which is {3} times chance. Median days: {2}. The other way round: {4}.",
        NEXT_PURCHASES,
        "item_next",
    ),
    ("Bought again", "Buyers who came back for it: {0} of {1}. Median days: {2}.", REPURCHASES, "item_repurchases"),
    ("What changed", "{0}% of the time, against {1}% on the other side.", CHANGES, "item_changes"),
    ("Offers", "Customers who are offered it: {0}.", OFFERS, "item_offers"),
)


def build(analyses: list[StoredAnalysis], most: int) -> SectionContent:
    """Gather the facts on each analysis's commonest items. Analyses share an item if it has the same caption."""
    numbers: dict[str, int] = {}
    names: list[list[str]] = []
    topics, is_partial = [], False
    for analysis in analyses:
        facts = list(_read_facts(analysis, most))
        codes = (code for _, _, rows in facts for row in rows for side in row[1:4] for code in side)
        captions = items.look_up(analysis, codes)
        for code, caption in captions.items():
            if caption not in numbers:
                numbers[caption] = len(names)
                names.append([caption, shorten(code)])
        name = analysis.stored.schema if len(analyses) > 1 else ""
        for title, text, rows in facts:
            encoded = [
                [group_title(row[0]), *([numbers[captions[code]] for code in side] for side in row[1:4]), *row[4:]]
                for row in rows
            ]
            topics.append({"title": title, "text": text, "analysis": name, "rows": encoded})
        is_partial |= analysis.engine.row(sql("SELECT count(*) FROM ($all)", all=items.captions(analysis)))[0] > most
    return {"items": names, "topics": topics, "most": most if is_partial else None}


def _read_facts(analysis: StoredAnalysis, most: int) -> Iterator[tuple[str, str, list[tuple[Any, ...]]]]:
    """Yield each topic's title, text and facts.

    A fact is a group, the items that it is about, those to show on its left, those on its right, and its figures.
    """
    values: dict[str, Value] = {"items": items.commonest(analysis, most), "neighbours": _NEIGHBOURS}
    values |= {"per_item": _FACTS_PER_ITEM, "most": _FACTS_PER_ITEM * most}
    if analysis.stored.has(RANGE_REVIEW.name):
        values["review"] = analysis.stored[RANGE_REVIEW.name]
    if counts := _item_counts(analysis):
        table, by = counts
        sales = analysis.rows(load("reporting/lookup/item_sales", table=table, group=group_key(by), **values))
        yield "Sales", "Baskets: {0}. Place among all items: {1}.", sales
    if analysis.stored.has("families"):
        # A family has three items or more, so these hold at least `most`.
        families = findings.families(analysis)[: most // 3]
        yield "Family", "", [(family.group_key, family.items, family.items, []) for family in families]
    for title, text, source, file in _TOPICS:
        if analysis.stored.has(source.name):
            yield title, text, analysis.rows(analysis.query_over(source, f"reporting/lookup/{file}", **values))


def _item_counts(analysis: StoredAnalysis) -> tuple[Sql, Sequence[str]] | None:
    """Give a table with each item's `count` of baskets, and its `--by` columns, if the analysis has one."""
    if analysis.stored.has("items"):
        return analysis.stored["items"], analysis.group_columns(ITEMS)
    if analysis.stored.has("_pair_items"):
        return analysis.stored["_pair_items"], stored_groups(analysis.group_columns(PAIRS))
    if analysis.stored.has(RANGE_REVIEW.name):
        return sql("(SELECT item, baskets AS count FROM $review)", review=analysis.stored[RANGE_REVIEW.name]), []
    return None
