"""`affinities`: every pair of items that meets often, or was expected to, tested against chance."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.findings import dispersion, evidence, families, highlights, pair_counts, pair_customers, schema
from pipeline.mining import apriori, chance, output, thresholds
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.guards.limits import Limits
from pipeline.mining.search import Search, new_search
from pipeline.mining.tuning import Tuning
from pipeline.results.workspace import Workspace
from pipeline.sales.items import notice_near_duplicates
from pipeline.statements import Sql, aliased, leading, load, name, sql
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
    # (prefix_id, item_id, count, revenue, customers, dispersion, expected, expected_by_size, direction), with the rarer
    # item as the prefix: all the pairs, and those that `--across` or `--within` keeps.
    # `expected_by_size` makes no allowance for days and stores.
    tested: WorkingTable
    kept: WorkingTable


def find_pairs(engine: Engine, encoded: EncodedBaskets, criteria: PairCriteria, tuning: Tuning) -> Pairs:
    """Run Apriori as far as level 2, with the pairs that were expected to be frequent too, and test them all."""
    local, items, roles = engine.local, encoded.items, encoded.baskets.roles
    min_counts = thresholds.min_counts(local, items, None, criteria.min_count)
    customers = dispersion.weigh(engine, encoded.baskets, items) if roles.customer else None
    tails = pair_counts.lay_out(engine, encoded, customers, min_counts, tuning)
    search = new_search(engine, lambda: tails, items, min_counts, tuning)
    (frequent,) = apriori.frequent_itemsets(search, Limits(max_itemsets=items.rows, max_length=1))
    with engine.progress.step("level 2"):
        model = chance.fit(local, encoded.tallies, items, frequent)
        bounds = pair_counts.bound_items(search, model)
        counts = pair_counts.count(search, frequent, bounds, encoded.baskets, criteria.max_pairs)
    with engine.progress.step("chance") as step:
        dispersions = pair_customers.find(search, counts, customers) if customers else None
        no_customers = "SELECT *, CAST(NULL AS INTEGER) AS customers, CAST(1 AS DOUBLE) AS dispersion FROM $pairs"
        met = dispersions.pairs if dispersions else sql(no_customers, pairs=counts)
        pairs = pair_counts.with_expected(search, model, counts, met, bounds, roles, criteria.max_pairs)
        if encoded.tallies.day_counts:
            by_size = local.create("pairs_by_size", pairs)
            local.drop(counts, "repeats")
            pair_counts.check_number(by_size.rows, criteria.max_pairs)
            pairs = _with_days_and_stores(search, encoded, frequent, by_size)
        else:
            pairs = sql("SELECT *, 0 AS error, expected AS expected_by_size FROM (\n$pairs\n)", pairs=pairs)
        if customers and dispersions:
            pairs = pair_customers.with_gap_dispersion(pairs, dispersions, customers, items)
        kept = tested = evidence.check_pairs(local, pairs, items, evidence.critical_values(local, items, min_counts, 2))
        local.drop(counts, "pairs_by_size", "overlap_factors", "repeats")
        pair_counts.check_number(tested.rows, criteria.max_pairs)
        if criteria.is_within is not None:
            query = load("findings/pairs/by_category", pairs=tested, items=items, is_within=criteria.is_within)
            kept = local.create("kept_pairs", query)
        step.detail = counted(tested.rows, "pair")
    return Pairs(search, frequent, tested, kept)


def _with_days_and_stores(search: Search, encoded: EncodedBaskets, frequent: WorkingTable, pairs: WorkingTable) -> Sql:
    """Correct the pairs' `expected` by the overlap of their items, and keep it as it was in `expected_by_size`."""
    from pipeline.mining.overlap.factors import find_factors  # It loads SciPy.

    factors = find_factors(search.engine.local, encoded.tallies, encoded.items, [frequent, pairs])
    return load("findings/pairs/adjusted_pairs", pairs=pairs, factors=factors, min_count=search.min_count)


def stage(workspace: Workspace, analysis: str, encoded: EncodedBaskets, pairs: Pairs) -> list[str]:
    """Stage `pairs`, `families` and `highlights`. Returns remarks for the summary."""
    local, items, by = workspace.engine, encoded.items, encoded.baskets.keys.by
    layout = encoded.baskets.roles.layout
    with workspace.progress.step("highlights"):
        members = families.find(local, families.links(local, pairs.tested, items, layout), items, layout)
        workspace.stage(
            analysis, schema.STORED_PAIRS, sql("SELECT * EXCLUDE (expected_by_size) FROM $pairs", pairs=pairs.kept)
        )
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
