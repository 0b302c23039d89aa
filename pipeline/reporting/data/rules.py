"""Reads the rules that the report and the charts show. No others leave the database."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass
from typing import Any

from pipeline.mining.schema import ITEMS, RULES
from pipeline.reporting.data import items
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.data.groups import GroupKey, group_key, group_value
from pipeline.reporting.data.items import Item
from pipeline.reporting.wording import shorten
from pipeline.statements import Sql, Value, as_table, load, sql
from pipeline.text import counted

TABLES = ("rules", "_rules", "_itemsets", "items")
# So many rules are read for each that is featured, since most are redundant, or repeat a set of items.
_RULES_READ = 1_000
# A sample of rules is spread over bins of support, so many to each doubling of it.
_BINS_PER_DOUBLING = 16


@dataclass(frozen=True)
class Rule:
    """A row of `rules`, whose items have their captions."""

    rule_id: int
    group: GroupKey
    antecedent: tuple[Item, ...]
    consequent: tuple[Item, ...]
    count: int
    antecedent_count: int
    consequent_count: int
    support: float
    confidence: float
    lift: float
    leverage: float
    conviction: float
    jaccard: float
    kulczynski: float
    p_value: float
    revenue: float | None
    is_redundant: bool
    # None in a database from before there was one.
    adjusted_lift: float | None

    @property
    def items(self) -> tuple[Item, ...]:
        return self.antecedent + self.consequent

    @property
    def left(self) -> list[str]:
        return [item.caption for item in self.antecedent]

    @property
    def right(self) -> list[str]:
        return [item.caption for item in self.consequent]

    @property
    def text(self) -> str:
        return f"{' + '.join(self.left)} → {' + '.join(self.right)}"

    @property
    def baskets(self) -> int:
        """The number of baskets in the rule's group."""
        return round(self.count / self.support)


@dataclass(frozen=True)
class StoredRules:
    """The totals of an analysis's rules, with methods that read chosen rules."""

    analysis: StoredAnalysis
    # The columns of `--by`.
    by: list[str]
    basket_count: int
    item_count: int
    rule_count: int
    redundant_count: int
    # The baskets that hold the rarest rule.
    lowest_count: int | None

    @property
    def top_caution(self) -> str:
        """A sentence on what `--top` left out, if it was given."""
        if not (top := self.analysis.options_of("rules").get("top")):
            return ""
        subject = "Each group" if self.by else "This analysis"
        return f"{subject} has only its {counted(top, 'commonest rule')}, so a stronger but rarer one is not here."

    def group_name(self, key: GroupKey) -> str:
        return ", ".join(f"{shorten(column)} = {group_value(each)}" for column, each in zip(self.by, key, strict=True))

    def groups(self) -> list[Record]:
        """Read each group's `group_key`, and its numbers of `baskets` and `rules`, from the largest."""
        sizes = _group_sizes(self.analysis, self.by)
        return self.analysis.records(self.analysis.query_over(RULES, "reporting/rules/rule_groups", sizes=sizes))

    def best(self, most: int) -> list[Rule]:
        """Read every rule or, if there are too many, the best by each of several measures."""
        if self.rule_count <= most:
            return self._details(range(1, self.rule_count + 1))
        return self._select("reporting/rules/table_rules", most=most)

    def sample(self, most: int, by_lift: int) -> list[Rule]:
        """Read the `by_lift` rules of highest lift, and a sample of the rest, spread over the range of support."""
        path = "reporting/rules/sampled_rules"
        return self._select(path, most=most, by_lift=by_lift, bins_per_doubling=_BINS_PER_DOUBLING)

    def highest_lift(self, most: int) -> list[Rule]:
        """Read the rules of highest lift that are not redundant, one for each set of items."""
        return self._select("reporting/rules/highest_lift_rules", most=most, candidates=_RULES_READ * most)

    def highlights(self, most: int, max_rank: int) -> list[Rule]:
        """Read the rules that are among their group's first `max_rank` highlights, from the best."""
        if not self.analysis.stored.has("highlights"):
            return []
        table = self.analysis.stored["highlights"]
        rows = self._rows("reporting/rules/highlighted_rules", highlights=table, max_rank=max_rank, most=most)
        places = {rule_id: place for place, (rule_id,) in enumerate(rows)}
        return sorted(self._details(list(places)), key=lambda rule: places[rule.rule_id])

    def highlight_ids(self) -> set[int] | None:
        """Read the ids of the rules that are highlights. It is None if the highlights are not of these rules."""
        commands = [run.command for run in self.analysis.past_runs if run.command in ("rules", "affinities")]
        if commands[-1:] == ["affinities"] or not self.analysis.stored.has("highlights"):
            return None
        query = sql("SELECT rule_id FROM $highlights", highlights=self.analysis.stored["highlights"])
        return {rule_id for (rule_id,) in self.analysis.rows(query)}

    def count_in_groups(self, itemsets: Sequence[Collection[str]]) -> dict[tuple[int, GroupKey], int]:
        """Count the baskets that hold each itemset, frequent or not, by its position and the group."""
        members = as_table(
            [(at, item) for at, each in enumerate(itemsets) for item in sorted(each)], itemset="INT", item="VARCHAR"
        )
        baskets = self.analysis.stored["transactions"]
        query = self.analysis.query_over(ITEMS, "reporting/groups/itemset_counts", members=members, baskets=baskets)
        return {(itemset, tuple(group)): count for itemset, group, count in self.analysis.rows(query)}

    def _select(self, path: str, **values: Value) -> list[Rule]:
        """Read the rules whose ids a SQL file selects."""
        return self._details([rule_id for (rule_id,) in self._rows(path, **values)])

    def _details(self, ids: Sequence[int]) -> list[Rule]:
        """Read the rules with these ids, from the highest lift."""
        if not ids:
            return []
        adjusted_lift = self.analysis.column_or_null("_rules", "adjusted_lift")
        rows = self._rows("reporting/rules/rule_details", ids=ids, adjusted_lift=adjusted_lift)
        captions = items.look_up(self.analysis, {code for _, _, left, right, *_ in rows for code in left + right})
        item = {code: Item(code, caption) for code, caption in captions.items()}
        return [
            Rule(rule_id, tuple(key), tuple(item[each] for each in left), tuple(item[each] for each in right), *rest)
            for rule_id, key, left, right, *rest in rows
        ]

    def _rows(self, path: str, **values: Value) -> list[tuple[Any, ...]]:
        return self.analysis.rows(load(path, rules=self.analysis.stored["rules"], group=group_key(self.by), **values))


def read_rules(analysis: StoredAnalysis) -> StoredRules:
    """Read the totals of an analysis's rules, or say to run `rules` first."""
    tables = {table: analysis.stored.require(table, "rules") for table in TABLES}
    by = analysis.group_columns(RULES)
    sizes = _group_sizes(analysis, by)
    query = load("reporting/rules/rule_totals", sizes=sizes, items=tables["items"], rules=tables["_rules"])
    return StoredRules(analysis, by, *analysis.engine.row(query))


def _group_sizes(analysis: StoredAnalysis, by: Sequence[str]) -> Sql:
    """Build the query for each group's number of baskets: (group_key, baskets)."""
    if analysis.stored.has("transactions"):
        table, size = analysis.stored["transactions"], sql("count(*)")
    else:
        # The baskets stayed on Spark, but the items' supports imply their number.
        table, size = analysis.stored["items"], sql("CAST(round(max(count / support)) AS BIGINT)")
    return sql(
        "SELECT $key AS group_key, $size AS baskets FROM $table GROUP BY ALL", key=group_key(by), size=size, table=table
    )
