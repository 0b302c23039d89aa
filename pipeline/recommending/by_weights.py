"""`recommend` after `affinities`: for each basket, the items that all its own point to."""

from collections.abc import Sequence

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.findings.schema import PAIRS, STORED_PAIR_ITEMS
from pipeline.mining import output
from pipeline.recommending import groups, scoring
from pipeline.recommending.by_rules import baskets_to_fill
from pipeline.recommending.schema import PAIR_BANDS, RECOMMENDATIONS, WEIGHTS
from pipeline.recommending.scoring import Cases, Model
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.sales.model import Request
from pipeline.statements import Hint, Sql, load, name, sql
from pipeline.text import counted


def for_baskets(request: Request, top: int) -> Outcome:
    workspace, engine = request.workspace, request.engine.local
    with workspace.reading(request.analysis) as stored:
        model, by = copied(engine, stored, request.roles.exclude)
        bands = output.stored_bands(engine, stored, PAIR_BANDS.name)
    baskets = baskets_to_fill(request.with_roles(by=by, bands=bands))
    gathered, keys, numbering, outcome = baskets.table(), baskets.keys, baskets.numbering, baskets.outcome
    with workspace.progress.step("recommend") as step:
        group = groups.as_text(engine, gathered, keys.group("basket_key"), len(by))
        query = load("recommending/scoring/basket_cases", baskets=gathered, items=model.items, group=group)
        table, present = engine.create("cases", query), groups.present_items(engine, numbering.names, len(by))
        query = load("recommending/scoring/basket_items", cases=table, present=present, items=model.items).hinted(
            Hint.JOINS_AS_WRITTEN
        )
        cases = Cases(table, engine.create("held", query))
        chosen = scoring.explained(engine, model, cases, scoring.best(engine, model, cases, top))
        values = {"groups": output.groups_as(RECOMMENDATIONS.beside(by), keys.group("basket_key")), "cases": table}
        query = load(
            "recommending/scoring/recommendations",
            named=scoring.named(engine, model, chosen),
            basket=keys.basket,
            **values,
        )
        step.detail = counted(workspace.stage(request.analysis, RECOMMENDATIONS, query), "recommendation")
    tally = (
        "SELECT count(*) FILTER (group_id IS NULL), count(*) - (SELECT count(DISTINCT case_id) FROM $held) FROM $all"
    )
    strangers, unknown = engine.row(sql(tally, held=cases.held, all=table))
    if strangers:
        engine.progress.notice(
            f"No suggestions for {counted(strangers, 'basket')} of groups that affinities never saw."
        )
    if unknown > strangers:
        return outcome.with_remarks(
            f"Only best sellers for {counted(unknown - strangers, 'basket')} with no known item."
        )
    return outcome


def copied(engine: DuckDB, stored: Catalog, excluded: Sequence[str] = ()) -> tuple[Model, list[str]]:
    """A copy of what is stored, so that the database need not stay open, and its group columns."""
    weights = stored.require(WEIGHTS.name, "affinities")
    by = PAIRS.groups_among(engine.columns(sql("FROM $pairs", pairs=stored.require(PAIRS.name, "affinities"))))
    by = [each.removeprefix("by_") if each.removeprefix("by_").casefold() in PAIRS.columns else each for each in by]
    items = stored[STORED_PAIR_ITEMS.name]
    kinds = engine.columns(sql("FROM $items", items=items))
    group = groups.text([(name(each), kinds[each]) for each in output.stored_groups(by)])
    return model_of(engine, items, engine.create("weights", sql("FROM $all", all=weights)), group, excluded), by


def model_of(engine: DuckDB, items: Sql, weights: WorkingTable, group: Sql, excluded: Sequence[str] = ()) -> Model:
    query = load("recommending/scoring/stored_items", items=items, weights=weights, group=group, excluded=excluded)
    return Model(engine.create("model_items", query), weights)
