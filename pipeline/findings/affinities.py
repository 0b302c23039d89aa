"""`affinities`: every pair of items that meets often, or should have, set against chance."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.engines import Engine, WorkingTable, create_in_parts
from pipeline.findings import evidence, families, highlights, schema
from pipeline.mining import apriori, chance, levels, output, thresholds, totals
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.guards.limits import Limits
from pipeline.mining.layout import tails
from pipeline.mining.search import Criteria, Search, searching
from pipeline.mining.tuning import Tuning
from pipeline.results.workspace import Workspace
from pipeline.sales.items import notice_twins
from pipeline.sales.roles import Roles
from pipeline.statements import Sql, aliased, leading, load, name, sql
from pipeline.text import counted

# So many counters stay in the cache.
_MISSED_PER_BATCH = 200_000


@dataclass(frozen=True)
class PairCriteria:
    min_count: int
    max_pairs: int
    # Whether a pair's items must share their category, or must differ in it. None keeps both kinds.
    is_within: bool | None = None


@dataclass(frozen=True)
class Pairs:
    search: Search
    # Level 1.
    frequent: WorkingTable
    # (prefix_id, item_id, count, expected, direction): all the pairs, and those of the kind that is wanted.
    tested: WorkingTable
    kept: WorkingTable


def find_pairs(engine: Engine, encoded: EncodedBaskets, wanted: PairCriteria, tuning: Tuning) -> Pairs:
    local, items = engine.local, encoded.items
    floors = thresholds.of_groups(local, items, Criteria(None, wanted.min_count, 0, None, 2, 1, wanted.max_pairs, None))
    laid_out = tails.of_baskets(engine, encoded.baskets.table(), items, floors, tuning, has_sizes=True)
    search = searching(local, lambda: laid_out, items, floors, tuning=tuning)
    limits = Limits(wanted.max_pairs, 2, is_of_pairs=True)
    found = apriori.frequent_itemsets(engine, search, limits)
    with engine.progress.step("chance") as step:
        counts = _with_expected(engine, search, chance.model(local, encoded.tallies, items, found[0]), found, limits)
        kept = tested = evidence.tested_pairs(local, counts, items, evidence.bars(local, items, floors, 2))
        if encoded.baskets.categories and wanted.is_within is not None:
            values = {"pairs": tested, "categories": encoded.baskets.categories}
            kept = local.create(
                "chosen_pairs", load("findings/pairs_by_category", is_within=wanted.is_within, **values)
            )
        step.detail = counted(tested.rows, "pair")
    return Pairs(search, found[0], tested, kept)


def stage(workspace: Workspace, miner: Engine, analysis: str, encoded: EncodedBaskets, found: Pairs) -> list[str]:
    """Stage the pairs, their families and their highlights. Returns remarks for the summary."""
    engine, items, by = workspace.engine, encoded.items, encoded.baskets.keys.by
    with workspace.progress.step("highlights"):
        kin = families.find(engine, found.tested, items, are_attributes=encoded.baskets.roles.layout == "attributes")
        workspace.stage(
            analysis, schema.STORED_PAIRS, _with_totals(miner, found.kept, encoded.baskets.lines, encoded.baskets.roles)
        )
        _stage_view(workspace, analysis, items, by)
        stored = workspace.staged_only(analysis)[schema.STORED_PAIRS.name]
        candidates = engine.view("candidates", load("findings/pair_candidates", pairs=stored, items=items))
        captions = engine.create("item_order", load("mining/output/item_order", items=items, level=found.frequent))
        highlights.stage(workspace, analysis, highlights.Findings(candidates, kin, items, captions), by)
    notice_twins(engine, items)
    if found.kept.rows:
        return []
    remedy = "Leave out --across or --within." if found.tested.rows else "Lower --min-count, or check --basket."
    return [f"No pair meets in {counted(found.search.min_count, 'basket')} or more, or is expected to. {remedy}"]


def _with_expected(
    engine: Engine, search: Search, model: chance.Model, found: Sequence[WorkingTable], limits: Limits
) -> Sql:
    """(prefix_id, item_id, count, expected), for the frequent pairs and for those that chance would make frequent."""
    met = found[1] if len(found) > 1 else sql("(SELECT * FROM $level WHERE false)", level=found[0])
    values = {"chances": model.items, "reach": chance.reach(model), "items": search.items, "level": met}
    likely = sql("($query)", query=load("findings/likely_pairs", min_count=search.min_count, **values))
    expected = chance.of_level(model, likely, model.items, 2, is_last=True)
    query = "SELECT prefix_id, item_id, expected FROM ($expected) WHERE expected >= $least LIMIT $most + 1"
    missed = engine.local.create(
        "missed_pairs", sql(query, expected=expected, least=search.min_count, most=limits.max_itemsets)
    )
    limits.check_pairs(missed.rows + sum(level.rows for level in found[1:]))
    # With a bucket for every item, level 2's second pass counts just these.
    buckets = sql("(SELECT prefix_id AS first_item, item_id AS bucket FROM $missed)", missed=missed)
    screen = levels.Screen(sql("$buckets AS missed", buckets=buckets), search.items.rows + 1)
    (last,) = engine.local.row(sql("SELECT coalesce(max(item_id), 1) FROM $level", level=found[0]))
    ranges = search.ranges(engine, range(1, last + 1), missed.rows / _MISSED_PER_BATCH)
    recounts = (levels.rare_pairs(replace(search, min_count=1), items, screen, 0) for items in ranges)
    return load(
        "findings/counted_pairs",
        frequent=chance.of_level(model, met, model.items, 2, is_last=True),
        missed=missed,
        counts=create_in_parts(engine.local, "missed_counts", map(engine.fetched, recounts)),
    )


def _with_totals(engine: Engine, pairs: WorkingTable, lines: WorkingTable | None, roles: Roles) -> Sql:
    """The pairs as they are stored. A total that the sales cannot give is null."""
    measures = totals.Measures(revenue=bool(roles.amount), customers=bool(roles.customer))
    if lines:
        itemsets = sql("SELECT *, [item_id, prefix_id] AS item_ids FROM $pairs", pairs=pairs)
        pairs = totals.of_itemsets(engine, "pair_totals", lines, itemsets, measures)
    revenue, customers = (
        sql("revenue" if measures.revenue else "NULL"),
        sql("customers" if measures.customers else "NULL"),
    )
    return load("findings/stored_pairs", pairs=pairs, revenue=revenue, customers=customers)


def _stage_view(workspace: Workspace, analysis: str, items: WorkingTable, by: Sequence[str]) -> None:
    stored = output.stored_groups(by)
    query = "SELECT $groups item_id, item, label, count, baskets FROM $items"
    workspace.stage(analysis, schema.STORED_PAIR_ITEMS, sql(query, groups=output.groups_as(stored), items=items))
    view = load(
        "findings/pairs",
        stored_groups=leading(name("a", each) for each in stored),
        groups=leading(aliased(name(each), to) for each, to in zip(stored, schema.PAIRS.beside(by), strict=True)),
        pairs=name(analysis, schema.STORED_PAIRS.name),
        items=name(analysis, schema.STORED_PAIR_ITEMS.name),
    )
    workspace.stage_view(analysis, schema.PAIRS, view)
