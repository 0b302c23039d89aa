"""Highlights: of the findings that are beyond chance, the strongest that each say something new."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from functools import partial
from itertools import groupby

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.findings import evidence, families
from pipeline.findings.schema import FAMILIES, HIGHLIGHTS
from pipeline.mining import totals
from pipeline.mining.output import MiningResult, groups_as
from pipeline.mining.schema import STORED_RULES
from pipeline.results.workspace import Workspace
from pipeline.sales.baskets import Baskets
from pipeline.statements import Hint, Sql, as_table, load, sql

# A group has this many highlights on the first screen, and at most this many in all.
FIRST_SCREEN, MOST_HIGHLIGHTS = 10, 100
# If the customers are known, a highlight needs this many different ones behind it.
FEWEST_CUSTOMERS = 10
# Highlights are first sought among this many of each group's best candidates, which is nearly always enough.
_SHORTLIST = 20 * MOST_HIGHLIGHTS


@dataclass(frozen=True)
class HighlightCandidates:
    """The rules or pairs that are beyond chance, and what is needed to choose between them and to word them."""

    # (left_ids, right_ids, count, antecedent_count, consequent_count, baseline, adjusted_lift, revenue, customers,
    # rule_id), where the baseline is the count that chance, or a simpler rule, would explain.
    table: WorkingTable
    # (item_id, family, name)
    families: WorkingTable
    # As `EncodedBaskets` and `SortOrder` have them.
    items: WorkingTable
    item_order: WorkingTable
    # The items of `--antecedent` and `--consequent`, which highlights may repeat.
    chosen_items: Sequence[int] = ()
    # If `customers` is null only because it is costly: makes a query for `item_ids` into a table that adds it.
    count_customers: Callable[[Sql], WorkingTable] | None = None


def stage_for_rules(workspace: Workspace, engine: Engine, analysis: str, result: MiningResult) -> None:
    """Test the mined rules against chance, and stage `highlights` and `families`."""
    local, items, rule_set = engine.local, result.items, result.rule_set
    chosen_items = [item for side in result.targets.item_ids.values() for item in side]
    with workspace.progress.step("highlights"):
        critical_values = evidence.critical_values(local, items, result.min_counts, len(rule_set.levels))
        tables = {"itemsets": rule_set.itemsets, "expected_counts": result.expected_counts}
        pairs = sql("SELECT * FROM $itemsets JOIN $expected_counts USING (itemset_id) WHERE length = 2", **tables)
        tested_pairs = evidence.check_pairs(local, pairs, items, critical_values)
        members = families.find(local, tested_pairs, items, result.baskets.roles.layout, chosen_items)
        query = load(
            "findings/highlights/significant_rules",
            rules=result.rules,
            items=items,
            subsets=rule_set.subsets,
            critical_values=critical_values,
            redundant_rules=result.redundant_rules,
            is_above_chance=evidence.is_above_chance(sql("baseline")),
            **tables,
        )
        significant = local.create("significant_rules", query.hinted(Hint.JOINS_AS_WRITTEN))
        query = load(
            "findings/highlights/rule_candidates",
            significant_rules=significant,
            ordered_itemsets=result.order.itemsets,
            stored_rules=workspace.staged_only(analysis)[STORED_RULES.name],
        )
        table = local.create("candidates", query)
        count_customers = partial(_count_customers, engine, result.baskets) if result.baskets.roles.customer else None
        candidates = HighlightCandidates(table, members, items, result.order.items, chosen_items, count_customers)
        stage(workspace, analysis, candidates, result.baskets.keys.by)


def stage(workspace: Workspace, analysis: str, candidates: HighlightCandidates, by: Sequence[str]) -> None:
    """Choose each group's highlights, and stage `highlights` and `families`."""
    shortlist, picks = _choose_for_each_group(workspace.engine, candidates)
    tables = {"shortlist": shortlist, "picks": picks, "item_order": candidates.item_order}
    query = load("findings/highlights/highlights", groups=groups_as(HIGHLIGHTS.beside(by)), **tables)
    workspace.stage(analysis, HIGHLIGHTS, query)
    query = sql(
        "SELECT $groups family, name, item, label FROM $members JOIN $items USING (item_id)\n"
        "ORDER BY family, count DESC, item",
        groups=groups_as(FAMILIES.beside(by)),
        members=candidates.families,
        items=candidates.items,
    )
    workspace.stage(analysis, FAMILIES, query)


def _choose(
    ranked: Sequence[tuple[int, Sequence[int]]], family_of: Mapping[int, int], chosen_items: Set[int]
) -> dict[int, int]:
    """Choose highlights from one group's candidates, which are each a place and its items, from the best.

    Returns the chosen places in order, each with the family that it stands for, or 0. A candidate's theme is its items,
    with a family counted as one item. On the first screen no two themes share an item; after it, no two are equal.
    """
    picks: dict[int, int] = {}
    themes: list[set[int]] = []
    for room in (FIRST_SCREEN, MOST_HIGHLIGHTS):
        for place, items in ranked:
            its_families = [family_of[item] for item in items if item in family_of]
            family = next((each for each in its_families if its_families.count(each) > 1), 0)
            # A family's number is negated, to tell it from an item's.
            theme = {-family_of[item] if item in family_of else item for item in items if item not in chosen_items}
            is_repeat = any(theme & each for each in themes) if room == FIRST_SCREEN else theme in themes
            if not (is_repeat or place in picks or (family and family in picks.values())):
                picks[place] = family
                themes.append(theme)
            if len(picks) == room:
                break
        if len(picks) < room:  # If the first screen cannot be filled, the list ends there.
            break
    return picks


def _choose_for_each_group(engine: DuckDB, candidates: HighlightCandidates) -> tuple[WorkingTable, Sql]:
    """Return each group's best candidates, and a query for (group_id, place, rank, family) of those that are chosen.

    Customers are first counted for the chosen alone. If one has too few, they are counted for the whole shortlist, and
    the choice is made again.
    """
    family_of = dict(engine.rows(sql("SELECT item_id, family FROM $members", members=candidates.families)))
    tables = {"candidates": candidates.table, "items": candidates.items}
    size, has_counted = _SHORTLIST, False
    while True:
        query = load("findings/highlights/shortlist", fewest_customers=FEWEST_CUSTOMERS, size=size, **tables)
        shortlist = engine.create("shortlist", query)
        picks, is_long_enough = _choose_from(engine, shortlist, size, family_of, set(candidates.chosen_items))
        if not is_long_enough:
            size *= 10
            continue
        chosen = sql("$shortlist SEMI JOIN ($picks) USING (group_id, place)", shortlist=shortlist, picks=picks)
        uncounted = "SELECT left_ids, right_ids, left_ids || right_ids AS item_ids FROM $rows WHERE customers IS NULL"
        if not (candidates.count_customers and engine.rows(sql(uncounted + " LIMIT 1", rows=chosen))):
            return shortlist, picks
        counted = candidates.count_customers(sql(uncounted, rows=shortlist if has_counted else chosen))
        query = sql(
            "SELECT candidates.* REPLACE (coalesce(candidates.customers, counted.customers) AS customers)\n"
            "FROM $candidates AS candidates LEFT JOIN $counted AS counted USING (left_ids, right_ids)",
            counted=counted,
            **tables,
        )
        tables["candidates"], has_counted = engine.create("candidates", query), True


def _choose_from(
    engine: DuckDB, shortlist: WorkingTable, size: int, family_of: Mapping[int, int], chosen_items: Set[int]
) -> tuple[Sql, bool]:
    """Choose from a shortlist of `size` for each group. Also say whether no longer one could have given more."""
    query = sql("SELECT group_id, place, left_ids || right_ids FROM $best ORDER BY group_id, place", best=shortlist)
    rows, is_long_enough = [], True
    for group, its_rows in groupby(engine.rows(query), lambda row: row[0]):
        ranked = [row[1:] for row in its_rows]
        picks = _choose(ranked, family_of, chosen_items)
        if len(picks) < MOST_HIGHLIGHTS and len(ranked) == size:
            is_long_enough = False
        rows += [(group, place, rank, family) for rank, (place, family) in enumerate(picks.items(), 1)]
    return as_table(rows, group_id="INT", place="INT", rank="INT", family="INT"), is_long_enough


def _count_customers(engine: Engine, baskets: Baskets, itemsets: Sql) -> WorkingTable:
    return totals.total_itemsets(engine, "itemset_customers", baskets.table(), itemsets, [totals.CUSTOMERS])
