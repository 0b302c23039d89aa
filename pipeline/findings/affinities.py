"""`affinities`: every pair of items that meets often, or was expected to, tested against chance."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.findings import evidence, families, highlights, pair_counts, schema
from pipeline.mining import apriori, chance, output, thresholds
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.guards.limits import Limits
from pipeline.mining.search import Search, new_search
from pipeline.mining.tuning import Tuning
from pipeline.results.workspace import Workspace
from pipeline.sales.items import notice_near_duplicates
from pipeline.statements import aliased, leading, load, name, sql
from pipeline.text import counted


@dataclass(frozen=True)
class PairCriteria:
    """Which pairs `affinities` looks for."""

    min_count: int
    max_pairs: int
    # Whether a pair's items must share their category, or must differ in it. None keeps both kinds.
    is_within: bool | None = None


@dataclass(frozen=True)
class Pairs:
    """The pairs that `affinities` found, as ids and counts."""

    search: Search
    # Apriori's level 1.
    frequent: WorkingTable
    # (prefix_id, item_id, count, expected, revenue, customers, direction), with the rarer item as the prefix: all the
    # pairs, and those that `--across` or `--within` keeps.
    tested: WorkingTable
    kept: WorkingTable


def find_pairs(engine: Engine, encoded: EncodedBaskets, criteria: PairCriteria, tuning: Tuning) -> Pairs:
    """Run Apriori as far as level 2, with the pairs that were expected to be frequent too, and test them all."""
    local, items, roles, categories = engine.local, encoded.items, encoded.baskets.roles, encoded.baskets.categories
    min_counts = thresholds.min_counts(local, items, None, criteria.min_count)
    tails = pair_counts.lay_out(engine, encoded.baskets, items, min_counts, tuning)
    search = new_search(engine, lambda: tails, items, min_counts, tuning)
    (frequent,) = apriori.frequent_itemsets(search, Limits(max_itemsets=items.rows, max_length=1))
    with engine.progress.step("level 2"):
        model = chance.fit(local, encoded.stratum_counts, items, frequent)
        bounds = pair_counts.bound_items(search, model)
        met = pair_counts.count(search, frequent, bounds, encoded.baskets, criteria.max_pairs)
    with engine.progress.step("chance") as step:
        pairs = pair_counts.with_expected(search, model, met, bounds, roles, criteria.max_pairs)
        kept = tested = evidence.check_pairs(local, pairs, items, evidence.critical_values(local, items, min_counts, 2))
        local.drop(met)
        pair_counts.check_number(tested.rows, criteria.max_pairs)
        if categories and criteria.is_within is not None:
            query = load(
                "findings/pairs/by_category", pairs=tested, categories=categories, is_within=criteria.is_within
            )
            kept = local.create("kept_pairs", query)
        step.detail = counted(tested.rows, "pair")
    return Pairs(search, frequent, tested, kept)


def stage(workspace: Workspace, analysis: str, encoded: EncodedBaskets, pairs: Pairs) -> list[str]:
    """Stage `pairs`, `families` and `highlights`. Returns remarks for the summary."""
    local, items, by = workspace.engine, encoded.items, encoded.baskets.keys.by
    with workspace.progress.step("highlights"):
        members = families.find(local, pairs.tested, items, encoded.baskets.roles.layout)
        workspace.stage(analysis, schema.STORED_PAIRS, sql("FROM $pairs", pairs=pairs.kept))
        _stage_view(workspace, analysis, items, by)
        stored = workspace.staged_only(analysis)[schema.STORED_PAIRS.name]
        table = local.view("candidates", load("findings/highlights/pair_candidates", pairs=stored, items=items))
        item_order = output.sort_items(local, items, pairs.frequent)
        highlights.stage(workspace, analysis, highlights.HighlightCandidates(table, members, items, item_order), by)
    notice_near_duplicates(local, items)
    if pairs.kept.rows:
        return []
    remedy = "Leave out --across or --within." if pairs.tested.rows else "Lower --min-count, or check --basket."
    return [f"No pair meets in {counted(pairs.search.min_count, 'basket')} or more, or is expected to. {remedy}"]


def _stage_view(workspace: Workspace, analysis: str, items: WorkingTable, by: Sequence[str]) -> None:
    """Stage the view `pairs`, which works out the measures when it is read, and the items that it needs."""
    stored = output.stored_groups(by)
    query = "SELECT $groups item_id, item, label, is_fee, count, baskets FROM $items"
    workspace.stage(analysis, schema.STORED_PAIR_ITEMS, sql(query, groups=output.groups_as(stored), items=items))
    view = load(
        "findings/pairs/pairs",
        stored_groups=leading(name("a", each) for each in stored),
        groups=leading(aliased(name(each), to) for each, to in zip(stored, schema.PAIRS.beside(by), strict=True)),
        pairs=name(analysis, schema.STORED_PAIRS.name),
        items=name(analysis, schema.STORED_PAIR_ITEMS.name),
    )
    workspace.stage_view(analysis, schema.PAIRS, view)
