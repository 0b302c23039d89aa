"""Highlights: of the findings that are beyond chance, the strongest that each say something new."""

from collections.abc import Callable, Mapping, Sequence, Set
from dataclasses import dataclass
from itertools import groupby

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.findings.choosing import MOST_HIGHLIGHTS, Candidate, choose
from pipeline.findings.schema import FAMILIES, HIGHLIGHTS
from pipeline.mining.output import groups_as
from pipeline.results.workspace import Workspace
from pipeline.statements import Sql, as_table, load, sql

# If the customers are known, a highlight needs this many different ones behind it.
FEWEST_CUSTOMERS = 10
# Highlights are first sought among this many of each group's best candidates, and then among this many times more.
FIRST_SHORTLIST, _GROWTH = 5 * MOST_HIGHLIGHTS, 8


@dataclass(frozen=True)
class HighlightCandidates:
    """The rules or pairs that are beyond chance, and what is needed to choose between them and to word them."""

    # (left_ids, right_ids, count, antecedent_count, consequent_count, baseline, adjusted_lift, revenue, customers,
    # dispersion, is_across, rule_id), where the baseline is the count that chance, or a simpler rule, would explain.
    table: WorkingTable
    # (item_id, family, name)
    families: WorkingTable
    # As `EncodedBaskets` and `SortOrder` have them.
    items: WorkingTable
    item_order: WorkingTable
    # The items of `--antecedent` and `--consequent`, which highlights may repeat.
    chosen_items: Sequence[int] = ()
    # If the table's dispersions are null until they are needed: fills in those of a shortlist. The first's are known.
    count_customers: Callable[[Sql], None] | None = None


def shortlist_of(candidates: WorkingTable, items: WorkingTable, size: int) -> Sql:
    """A query for each group's best candidates."""
    tables = {"candidates": candidates, "items": items}
    return load("findings/highlights/shortlist", fewest_customers=FEWEST_CUSTOMERS, size=size, **tables)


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


def _choose_for_each_group(engine: DuckDB, candidates: HighlightCandidates) -> tuple[WorkingTable, Sql]:
    """Return each group's best candidates, and a query for (group_id, place, rank, family) of those that are chosen."""
    family_of = dict(engine.rows(sql("SELECT item_id, family FROM $members", members=candidates.families)))
    size = FIRST_SHORTLIST
    while True:
        query = shortlist_of(candidates.table, candidates.items, size)
        if candidates.count_customers and size > FIRST_SHORTLIST:
            candidates.count_customers(query)
        shortlist = engine.create("shortlist", query)
        if picks := _choose_from(engine, shortlist, family_of, set(candidates.chosen_items)):
            return shortlist, picks
        size *= _GROWTH


def _choose_from(
    engine: DuckDB, shortlist: WorkingTable, family_of: Mapping[int, int], chosen_items: Set[int]
) -> Sql | None:
    """Choose from a shortlist for each group, or give None if a longer one could change the choice."""
    query = "SELECT group_id, place, left_ids || right_ids, kind, is_in_doubt FROM $best ORDER BY group_id, place"
    rows = []
    for group, its_rows in groupby(engine.rows(sql(query, best=shortlist)), lambda row: row[0]):
        if (picks := choose([Candidate(*row[1:]) for row in its_rows], family_of, chosen_items)) is None:
            return None
        rows += [(group, place, rank, family) for rank, (place, family) in enumerate(picks.items(), 1)]
    return as_table(rows, group_id="INT", place="INT", rank="INT", family="INT")
