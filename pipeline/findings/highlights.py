"""Highlights: of the findings that are beyond chance, the strongest that each say something new."""

from collections.abc import Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import groupby

from pipeline.engines import Engine, WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.findings import evidence, families
from pipeline.findings.schema import FAMILIES, HIGHLIGHTS
from pipeline.mining import totals
from pipeline.mining.output import Mined, groups_as
from pipeline.results.workspace import Workspace
from pipeline.statements import Hint, Sql, as_table, load, sql

FIRST_SCREEN, MOST, FEWEST_CUSTOMERS = 10, 100, 10
# A candidate's place in its group, and its items.
Candidate = tuple[int, Sequence[int]]


@dataclass(frozen=True)
class Findings:
    # (left_ids, right_ids, count, antecedent_count, consequent_count, baseline, adjusted_lift, revenue, customers,
    # rule_id): each set of items that is beyond chance.
    candidates: WorkingTable
    # (item_id, family, name)
    families: WorkingTable
    items: WorkingTable
    # (item_id, item, caption)
    captions: WorkingTable
    # The items that the user asked about, which may repeat.
    named: Sequence[int] = ()


def of_rules(workspace: Workspace, miner: Engine, analysis: str, mined: Mined, *, are_attributes: bool) -> None:
    engine = workspace.engine
    with workspace.progress.step("highlights"):
        bars = evidence.bars(engine, mined.items, mined.thresholds, len(mined.levels))
        query = "SELECT * FROM $itemsets JOIN $expected USING (itemset_id) WHERE length = 2"
        level = sql(query, itemsets=mined.itemsets, expected=mined.expected)
        pairs = evidence.tested_pairs(engine, level, mined.items, bars)
        kin = families.find(engine, pairs, mined.items, mined.named, are_attributes=are_attributes)
        tables = {"rules": mined.rules, "itemsets": mined.itemsets, "items": mined.items, "subsets": mined.subsets}
        tables |= {"bars": bars, "redundant_rules": mined.redundant, "expected_counts": mined.expected}
        found = engine.create(
            "rule_candidates",
            load("findings/rule_candidates", is_above=evidence.is_above(sql("baseline")), **tables).hinted(
                Hint.JOINS_AS_WRITTEN
            ),
        )
        stored = workspace.staged_only(analysis)["_rules"]
        query = load(
            "findings/stored_candidates",
            candidates=found,
            ordered_itemsets=mined.order.itemsets,
            rules=stored,
            totals=_customers(miner, mined.shoppers, found),
        )
        candidates = engine.create("candidates", query)
        stage(workspace, analysis, Findings(candidates, kin, mined.items, mined.order.items, mined.named), mined.by)


def stage(workspace: Workspace, analysis: str, found: Findings, by: Sequence[str]) -> None:
    leading, picks = _picked(workspace.engine, found)
    tables = {"candidates": leading, "picks": picks, "item_order": found.captions}
    workspace.stage(
        analysis, HIGHLIGHTS, load("findings/highlights", groups=groups_as(HIGHLIGHTS.beside(by)), **tables)
    )
    members = {"members": found.families, "items": found.items}
    workspace.stage(analysis, FAMILIES, load("findings/families", groups=groups_as(FAMILIES.beside(by)), **members))


def choose(ranked: Sequence[Candidate], family_of: Mapping[int, int], named: Set[int]) -> list[tuple[int, int]]:
    """The places of a group's highlights, in order, each with the family that it stands for or 0.

    A family counts as one item. The first screen has no item twice; if it cannot be filled, the list ends there.
    """
    chosen: dict[int, int] = {}
    themes: list[set[int]] = []
    for room in (FIRST_SCREEN, MOST):
        for place, items in ranked:
            kin = [family_of[item] for item in items if item in family_of]
            family = next((each for each in kin if kin.count(each) > 1), 0)
            theme = {-family_of[item] if item in family_of else item for item in items if item not in named}
            repeats = any(theme & each for each in themes) if room == FIRST_SCREEN else theme in themes
            if not (repeats or place in chosen or (family and family in chosen.values())):
                chosen[place] = family
                themes.append(theme)
            if len(chosen) == room:
                break
        else:
            break
    return list(chosen.items())


def _customers(engine: Engine, lines: WorkingTable | None, candidates: WorkingTable) -> Sql:
    """(itemset_id, customers). It has no rows if the customers are not known."""
    if not lines:
        return sql("(SELECT 0 AS itemset_id, CAST(0 AS BIGINT) AS customers WHERE false)")
    itemsets = sql("SELECT itemset_id, left_ids || right_ids AS item_ids FROM $candidates", candidates=candidates)
    return totals.of_itemsets(engine, "itemset_customers", lines, itemsets, totals.Measures(customers=True))


def _picked(engine: DuckDB, found: Findings) -> tuple[WorkingTable, Sql]:
    """Each group's leading candidates, and (group_id, place, rank, family) for those that are chosen."""
    family_of = dict(engine.rows(sql("SELECT item_id, family FROM $members", members=found.families)))
    most = 20 * MOST  # Nearly always enough. If not, more are taken.
    while True:
        values = {"candidates": found.candidates, "items": found.items}
        query = load("findings/leading_candidates", customers=FEWEST_CUSTOMERS, most=most, **values)
        leading = engine.create("leading_candidates", query)
        listing = "SELECT group_id, place, left_ids || right_ids FROM $leading ORDER BY group_id, place"
        picks, is_settled = [], True
        for group, rows in groupby(engine.rows(sql(listing, leading=leading)), lambda row: row[0]):
            ranked = [row[1:] for row in rows]
            chosen = choose(ranked, family_of, set(found.named))
            is_settled &= len(chosen) == MOST or len(ranked) < most
            picks += [(group, place, rank, family) for rank, (place, family) in enumerate(chosen, 1)]
        if is_settled:
            return leading, as_table(picks, group_id="INT", place="INT", rank="INT", family="INT")
        most *= 10
