"""`affinities`: every pair of items that meets often, or was expected to, tested against chance."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.findings import evidence, families, highlights, schema
from pipeline.mining import apriori, chance, output, thresholds, totals
from pipeline.mining.counting import tails
from pipeline.mining.counting.pairs import count_given_pairs
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.guards.limits import Limits
from pipeline.mining.search import Levels, Search, new_search
from pipeline.mining.tuning import Tuning
from pipeline.results.workspace import Workspace
from pipeline.sales.baskets import Baskets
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
    # (prefix_id, item_id, count, expected, direction), with the rarer item as the prefix: all the pairs, and those that
    # `--across` or `--within` keeps.
    tested: WorkingTable
    kept: WorkingTable


def find_pairs(engine: Engine, encoded: EncodedBaskets, criteria: PairCriteria, tuning: Tuning) -> Pairs:
    """Run Apriori as far as level 2, add the pairs that were expected to be frequent, and test them all."""
    local, items, categories = engine.local, encoded.items, encoded.baskets.categories
    min_counts = thresholds.min_counts(local, items, None, criteria.min_count)
    sized_tails = tails.lay_out(engine, encoded.baskets.table(), items, min_counts, tuning, with_sizes=True)
    search = new_search(engine, lambda: sized_tails, items, min_counts, tuning)
    limits = Limits(criteria.max_pairs, max_length=2, is_of_pairs=True)
    levels = apriori.frequent_itemsets(search, limits)
    with engine.progress.step("chance") as step:
        model = chance.fit(local, encoded.stratum_counts, items, levels[0])
        pairs = _observed_and_expected(search, model, levels, limits)
        kept = tested = evidence.check_pairs(local, pairs, items, evidence.critical_values(local, items, min_counts, 2))
        if categories and criteria.is_within is not None:
            query = load(
                "findings/pairs/by_category", pairs=tested, categories=categories, is_within=criteria.is_within
            )
            kept = local.create("kept_pairs", query)
        step.detail = counted(tested.rows, "pair")
    return Pairs(search, levels[0], tested, kept)


def stage(workspace: Workspace, engine: Engine, analysis: str, encoded: EncodedBaskets, pairs: Pairs) -> list[str]:
    """Stage `pairs`, `families` and `highlights`. Returns remarks for the summary."""
    local, items, by = engine.local, encoded.items, encoded.baskets.keys.by
    with workspace.progress.step("highlights"):
        members = families.find(local, pairs.tested, items, encoded.baskets.roles.layout)
        workspace.stage(analysis, schema.STORED_PAIRS, _with_totals(engine, pairs.kept, encoded.baskets))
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


def _observed_and_expected(search: Search, model: chance.NullModel, levels: Levels, limits: Limits) -> Sql:
    """A query for (prefix_id, item_id, count, expected), of the pairs for which either figure reaches the minimum."""
    frequent = levels[1] if len(levels) > 1 else sql("(SELECT * FROM $level WHERE false)", level=levels[0])
    possible = load(
        "findings/pairs/possibly_expected",
        model_items=model.items,
        bound=chance.pair_bound(model),
        items=search.items,
        frequent_pairs=frequent,
        min_count=search.min_count,
    )
    query = sql(
        "SELECT prefix_id, item_id, expected FROM (\n$pairs\n) WHERE expected >= $min_count LIMIT $most + 1",
        pairs=chance.expected_pair_counts(model, sql("(\n$pairs\n)", pairs=possible)),
        min_count=search.min_count,
        most=limits.max_itemsets,
    )
    only_expected = search.engine.local.create("only_expected_pairs", query)
    limits.check_pairs(only_expected.rows + sum(level.rows for level in levels[1:]))
    return sql(
        "SELECT prefix_id, item_id, count, expected FROM (\n$frequent\n)\n"
        "UNION ALL\n"
        "SELECT prefix_id, item_id, coalesce(count, 0), expected\n"
        "FROM $others LEFT JOIN $counts USING (prefix_id, item_id)",
        frequent=chance.expected_pair_counts(model, frequent),
        others=only_expected,
        counts=count_given_pairs(search, levels[0], only_expected),
    )


def _with_totals(engine: Engine, pairs: WorkingTable, baskets: Baskets) -> Sql:
    """A query for the pairs as they are stored, with revenue and customers. Each is null if the sales lack it."""
    measures = totals.Measures(revenue=bool(baskets.roles.amount), customers=bool(baskets.roles.customer))
    if baskets.lines:
        itemsets = sql("SELECT *, [item_id, prefix_id] AS item_ids FROM $pairs", pairs=pairs)
        pairs = totals.total_itemsets(engine, "pair_totals", baskets.lines, itemsets, measures)
    return sql(
        "SELECT prefix_id, item_id, count, expected, direction,\n"
        "    CAST($revenue AS DOUBLE) AS revenue, CAST($customers AS BIGINT) AS customers\n"
        "FROM $pairs",
        pairs=pairs,
        revenue=name("revenue") if measures.revenue else None,
        customers=name("customers") if measures.customers else None,
    )


def _stage_view(workspace: Workspace, analysis: str, items: WorkingTable, by: Sequence[str]) -> None:
    """Stage the view `pairs`, which works out the measures when it is read, and the items that it needs."""
    stored = output.stored_groups(by)
    query = "SELECT $groups item_id, item, label, count, baskets FROM $items"
    workspace.stage(analysis, schema.STORED_PAIR_ITEMS, sql(query, groups=output.groups_as(stored), items=items))
    view = load(
        "findings/pairs/pairs",
        stored_groups=leading(name("a", each) for each in stored),
        groups=leading(aliased(name(each), to) for each, to in zip(stored, schema.PAIRS.beside(by), strict=True)),
        pairs=name(analysis, schema.STORED_PAIRS.name),
        items=name(analysis, schema.STORED_PAIR_ITEMS.name),
    )
    workspace.stage_view(analysis, schema.PAIRS, view)
