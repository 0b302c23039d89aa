"""Gathers the facts that every analysis has on each item, as the JSON that `lookup.js` reads."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from pipeline.findings.changes.schema import CHANGES
from pipeline.findings.schema import HIGHLIGHTS, PAIRS
from pipeline.mining.output import stored_groups
from pipeline.mining.schema import ITEMS
from pipeline.recommending.schema import NEIGHBOURS, OFFERS, RANGE_REVIEW, SUBSTITUTES
from pipeline.reporting.data import findings, items
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.data.groups import GroupKey, group_key, group_title
from pipeline.reporting.data.loaded import ItemMoney, item_money
from pipeline.reporting.html.templates import SectionContent
from pipeline.reporting.wording import shorten
from pipeline.sequencing.schema import NEXT_PURCHASES, REPURCHASES
from pipeline.statements import Sql, load, sql
from pipeline.text import money

# A topic has room for so many facts for each item that can be looked up. What one item leaves, others may use.
_FACTS_PER_ITEM = 4


class _Topic(NamedTuple):
    title: str
    # The words of a fact, with a place for each of its figures.
    text: str = ""
    # What is said of an item that has no fact.
    none: str = "None."


class _Fact(NamedTuple):
    group: GroupKey
    # The items that it is listed under, and those to show on the left and the right of an arrow.
    about: list[str]
    left: list[str]
    right: list[str]
    figures: list[float]
    # How many facts on this topic its item has, in the file or not.
    total: int


# By table: its SQL file, and its topic. A file's columns are those of `_Fact`, with a place in place of the total.
_TOPICS = (
    (
        HIGHLIGHTS,
        "item_highlights",
        _Topic("Highlights", "In {1} of {2} baskets with the first ({0}%): {3} times chance."),
    ),
    (NEIGHBOURS, "item_neighbours", _Topic("Customers also bought")),
    (PAIRS, "item_apart", _Topic("Seldom bought with", "Baskets with both: {0}, where chance would give {1}.")),
    (
        SUBSTITUTES,
        "item_substitutes",
        _Topic("Bought in its place", "Its substitutes cover {0}% of its sales.", "None, or too few buyers to tell."),
    ),
    (
        NEXT_PURCHASES,
        "item_next",
        _Topic(
            "Tried next",
            "{0} of {1} new buyers, which is {3} times chance. Median days: {2}. The other way round: {4}.",
        ),
    ),
    (
        REPURCHASES,
        "item_repurchases",
        _Topic("Bought again", "Buyers who came back for it: {0} of {1}. Median days: {2}."),
    ),
    (
        CHANGES,
        "item_changes",
        _Topic("What changed", "{0}% of {1} baskets with the first, against {2}% of {3} {other}."),
    ),
    (OFFERS, "item_offers", _Topic("Offers", "It is offered to {0} of {1} customers.")),
)


@dataclass
class _Index:
    """Numbers the items and the groups, so that each is named once. Analyses share an item with the same caption."""

    items: list[list[str]] = field(default_factory=list)
    groups: dict[str, int] = field(default_factory=dict)
    _by_caption: dict[str, int] = field(default_factory=dict)

    def number_items(self, captions: dict[str, str]) -> dict[str, int]:
        for code, caption in captions.items():
            if caption not in self._by_caption:
                self._by_caption[caption] = len(self.items)
                self.items.append([caption, shorten(code)])
        return {code: self._by_caption[caption] for code, caption in captions.items()}

    def encode(self, facts: list[_Fact], numbers: dict[str, int]) -> dict[str, Any]:
        """Give a topic's rows, and the totals of just those items that have more facts than are here."""
        rows, missing, totals = [], dict[int, int](), {}
        for fact in facts:
            group = self.groups.setdefault(group_title(fact.group), len(self.groups))
            about, left, right = ([numbers[code] for code in side] for side in (fact.about, fact.left, fact.right))
            rows.append([group, about, left, right, *(round(it) if it == round(it) else it for it in fact.figures)])
            totals[about[0]], missing[about[0]] = fact.total, missing.get(about[0], fact.total) - 1
        return {"rows": rows, "totals": {item: total for item, total in totals.items() if missing[item] > 0}}


class _Reader:
    """Reads the facts on one analysis's commonest items."""

    def __init__(self, analysis: StoredAnalysis, most: int) -> None:
        self._analysis, self._most_facts = analysis, _FACTS_PER_ITEM * most
        self._chosen = analysis.engine.create("looked_up", items.commonest(analysis, most))
        query = sql("SELECT item FROM $chosen ORDER BY baskets DESC, item", chosen=self._chosen)
        self.codes = [code for (code,) in analysis.rows(query)]

    def topics(self) -> Iterator[tuple[_Topic, list[_Fact]]]:
        analysis, codes = self._analysis, set(self.codes)
        if sales := _sales(analysis):
            yield sales[0], self._facts(sales[1])
        if analysis.stored.has("families"):
            families = [each for each in findings.families(analysis) if codes.intersection(each.items)]
            yield _Topic("Family"), [_Fact(each.group_key, each.items, each.items, [], [], 0) for each in families]
        review = analysis.stored[RANGE_REVIEW.name]
        other = "before" if analysis.stored.has("periods") else "on the other side"
        for table, file, topic in _TOPICS:
            if analysis.stored.has(table.name):
                facts = self._facts(analysis.query_over(table, f"reporting/lookup/{file}", review=review))
                yield topic._replace(text=topic.text.replace("{other}", other)), facts

    def money_topic(self, takings: ItemMoney) -> tuple[_Topic, list[_Fact]]:
        text = f"{{0}} of {money(takings.total)}, in {takings.basis}. Place {{1}} of {takings.item_count:,} items."
        return _Topic("Money", text), self._facts(load("reporting/lookup/item_money", money=takings.query))

    def _facts(self, facts: Sql) -> list[_Fact]:
        rows = self._analysis.rows(
            load("reporting/lookup/facts", facts=facts, items=self._chosen, most=self._most_facts)
        )
        return [_Fact(group, [item], left, right, figures, total) for group, item, left, right, *figures, total in rows]


def build(analyses: list[StoredAnalysis], most: int) -> SectionContent:
    """Gather the facts on each analysis's commonest items."""
    index, topics, cuts, monies = _Index(), [], [], list[ItemMoney]()
    # For each analysis, the items that it has facts on here, or None if that is all its items.
    coverages: list[list[int] | None] = []
    is_named = [each.stored.schema for each in analyses] != ["main"]
    for analysis in analyses:
        reader, name = _Reader(analysis, most), analysis.stored.schema if is_named else ""
        found = list(reader.topics())
        # Analyses of the same loaded sales have the same money.
        if (takings := item_money(analysis)) and takings not in monies:
            monies.append(takings)
            found.insert(0, reader.money_topic(takings))
        codes = (code for _, facts in found for fact in facts for code in (*fact.about, *fact.left, *fact.right))
        numbers = index.number_items(items.look_up(analysis, [*reader.codes, *codes]))
        source = {"analysis": name, "coverage": len(coverages)}
        topics += [topic._asdict() | source | index.encode(facts, numbers) for topic, facts in found]
        (total,) = analysis.engine.row(sql("SELECT count(*) FROM ($all)", all=items.captions(analysis)))
        coverages.append([numbers[code] for code in reader.codes] if total > most else None)
        if total > most:
            cuts.append(f"the {most:,} commonest of {total:,} items" + (f" of {name}" if name else ""))
    data = {"items": index.items, "groups": list(index.groups), "topics": topics, "coverages": coverages}
    return {"data": data | {"is_named": is_named}, "cuts": cuts, "has_money": bool(monies)}


def _sales(analysis: StoredAnalysis) -> tuple[_Topic, Sql] | None:
    """Give the topic and the query for each item's baskets, if the analysis has counted them."""
    stored, text = analysis.stored, "In {0} of {1} baskets. Place {2} of {3} items."
    if stored.has("items"):
        table, by, baskets = stored["items"], analysis.group_columns(ITEMS), sql("round(count / support)")
    elif stored.has("_pair_items"):
        table, by, baskets = stored["_pair_items"], stored_groups(analysis.group_columns(PAIRS)), sql("baskets")
    elif stored.has(RANGE_REVIEW.name):
        table = sql("(SELECT item, baskets AS count FROM $review)", review=stored[RANGE_REVIEW.name])
        # It has no number of all baskets.
        by, baskets, text = [], sql("0"), "Baskets: {0}. Place {2} of {3} items."
    else:
        return None
    return _Topic("Sales", text), load("reporting/lookup/item_sales", table=table, group=group_key(by), baskets=baskets)
