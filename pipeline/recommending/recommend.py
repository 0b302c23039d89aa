"""`recommend`: for each basket, the items that it lacks and that the stored rules point to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.engines import Made
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.mining import baskets, output
from pipeline.mining.schema import group_columns
from pipeline.mining.search import Tuning
from pipeline.mining.variants import targets
from pipeline.recommending.schema import RECOMMENDATIONS
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Answer, Outcome
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes import sales
from pipeline.sources.shapes.bands import Band, in_band
from pipeline.sources.source import Source
from pipeline.sources.values.text import as_key, as_text
from pipeline.statements import Sql, aliased, leading, load, name, sql, where
from pipeline.text import counted, listed


@dataclass(frozen=True)
class _Rules:
    """Copies of what is stored, so that the database need not stay open."""

    # (group_text, rule_id, antecedent, consequent, confidence, lift)
    table: Made
    # (item, item_group), with no rows unless they were mined with a hierarchy.
    hierarchy: Made
    by: Sequence[str]
    bands: Sequence[Band]


def for_baskets(workspace: Workspace, source: Source, columns: sales.Sales, top: int) -> Outcome:
    with workspace.reading(source.analysis) as stored:
        rules = _copied(workspace.engine, stored, _bands(workspace.engine, stored))
    query, offers, outcome = _suggestions(
        workspace, rules, source, replace(columns, by=rules.by, bands=rules.bands), top
    )
    with workspace.progress.step("recommend") as step:
        step.detail = counted(workspace.stage(source.analysis, RECOMMENDATIONS, query), "recommendation")
    with workspace.reading(source.analysis) as stored:
        outcome.labels = dict(workspace.engine.rows(load("recommending/labels", items=stored["items"], offers=offers)))
    return outcome


def for_one(workspace: Workspace, analysis: str, items: Sequence[str], top: int) -> Outcome:
    engine = workspace.engine
    with workspace.reading(analysis) as stored:
        bands = _bands(engine, stored)
        items = [in_band(item, bands) for item in items]
        rules = _copied(engine, stored, bands, items)
        lacking = targets.unknown(engine, items, stored["items"])
    if rules.by:
        raise InputError(
            f"These rules were mined --by {listed(rules.by)}, so --items is not enough. "
            "Give a source with those columns."
        )
    unknown = [f"The rules know no item {item!r}.{hint}" for item, hint in lacking.items()]
    if len(unknown) == len(items):
        raise InputError(f"--items: {unknown[0]}")
    for notice in unknown:
        engine.progress.notice(notice)
    workspace.progress.quiet = True
    basket = Source(query=sql("SELECT 1 AS basket, unnest([$items]) AS item", items=items), analysis=analysis)
    query, _, outcome = _suggestions(workspace, rules, basket, sales.Sales(["basket"], "item"), top)
    suggested = engine.create("suggested", query)
    with workspace.reading(analysis) as stored:
        query = load("recommending/explained", suggested=suggested, items=stored["items"], rules=stored["rules"])
        outcome.answer = Answer(RECOMMENDATIONS.name, list(engine.columns(query)), engine.rows(query))
    return outcome


def _bands(engine: DuckDB, stored: Catalog) -> list[Band]:
    query = "SELECT attribute, item, lowest, highest FROM $bands ORDER BY attribute, lowest"
    return [Band(*row) for row in engine.rows(sql(query, bands=stored["bands"]))] if stored.has("bands") else []


def _copied(engine: DuckDB, stored: Catalog, bands: Sequence[Band], basket: Sequence[str] = ()) -> _Rules:
    """For one basket, only the rules that could apply to it."""
    types = engine.columns(sql("FROM $rules", rules=stored.require("rules", "rules")))
    by, has_groups = group_columns(types), stored.has("item_groups")
    group = _group_text([name(each) for each in by], [types[each] for each in by])
    tidied = sql("[$item FOR written IN [$items]]", item=as_text(sql("written"), "VARCHAR"), items=basket)
    applies = sql("list_has_all($items, antecedent)", items=tidied) if basket and not has_groups else None
    query = load("recommending/stored_rules", rules=stored["rules"], group=group, where=where(applies))
    groups = stored["item_groups"] if has_groups else sql("(SELECT '' AS item, '' AS item_group WHERE false)")
    hierarchy = engine.create("hierarchy", sql("FROM $groups", groups=groups))
    return _Rules(engine.create("stored_rules", query), hierarchy, by, bands)


def _suggestions(
    workspace: Workspace, rules: _Rules, source: Source, columns: sales.Sales, top: int
) -> tuple[Sql, Made, Outcome]:
    """A query for the source's suggestions, the offers that they are chosen from, and what was read."""
    engine = workspace.engine
    with sales.lines(workspace, engine, source, columns) as lines:
        output.check_names(lines)
        gathered, new, outcome = baskets.gather(engine, lines, (), rules.hierarchy, Tuning())
    baskets.notice_twins(engine, new.names)
    tables = {"stored_rules": rules.table, "present_items": _present_items(engine, new.names, len(rules.by))}
    antecedents = engine.create("antecedents", load("recommending/antecedents", **tables))
    prefixes = engine.create("prefixes", load("recommending/prefixes", antecedents=antecedents))
    query = load("recommending/offers", antecedents=antecedents, prefixes=prefixes, hierarchy=rules.hierarchy, **tables)
    offers = engine.create("offers", query)
    numbered = engine.spread(engine.create("numbered_baskets", load("recommending/numbered_baskets", baskets=gathered)))
    groups = leading(aliased(sales.part(lines.group("basket_key"), at), each) for at, each in enumerate(lines.by))
    tables = {"numbered_baskets": numbered, "prefixes": prefixes, "offers": offers}
    return (
        load("recommending/recommendations", top=top, groups=groups, basket=lines.basket, **tables),
        offers,
        outcome,
    )


def _present_items(engine: DuckDB, names: Made, groups: int) -> Made:
    parts = [sales.part(sql("group_key"), at) for at in range(groups)]
    kinds = engine.columns(sql("SELECT $parts 0 FROM $names", parts=leading(parts), names=names)).values()
    query = load("recommending/present_items", item_names=names, group=_group_text(parts, list(kinds)))
    return engine.create("present_items", query)


def _group_text(parts: list[Sql], kinds: list[str]) -> Sql:
    """Groups are matched as text, since store 7 may be a number in one source and text in another."""
    texts = [as_key(each, kind) for each, kind in zip(parts, kinds, strict=False)]
    return sql("CAST([$texts] AS VARCHAR[])", texts=texts)
