"""`recommend`: for each basket, the items that it lacks and that the stored rules point to."""

from dataclasses import replace

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.mining import staging, targets
from pipeline.options.fields import names
from pipeline.options.mining import RecommendOptions
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Outcome
from pipeline.results.tables import group_columns
from pipeline.results.workspace import Workspace
from pipeline.sources.shapes import sales
from pipeline.sources.source import Source, source_of
from pipeline.sources.values.text import as_key
from pipeline.statements import Sql, aliased, leading, load, name, sql
from pipeline.text import counted, listed


def recommend(workspace: Workspace, options: RecommendOptions) -> Outcome:
    engine = workspace.engine
    with workspace.reading(options.name) as stored:
        types = engine.columns(sql("FROM $rules", rules=stored.require("rules", "rules")))
        by = group_columns(types)
        source = _one_basket(engine, stored, options, by) if options.items else source_of(options)
        _copy_rules(engine, stored, by, types)
    progress = workspace.progress
    progress.quiet |= bool(options.items)
    columns = sales.Sales(["basket"], "item") if options.items else replace(sales.sales_of(options), by=by)
    with sales.lines(workspace, engine, source, columns) as lines, engine.tuned():
        outcome = staging.gather_baskets(engine, lines, has_hierarchy=True)
    staging.notice_twins(engine, "item_names")
    with progress.step("recommend") as step, engine.tuned():
        parts = [sales.part(sql("group_key"), at) for at in range(len(by))]
        kinds = engine.columns(sql("SELECT $parts 0 FROM item_names", parts=leading(parts))).values()
        engine.create("present_items", load("recommending/present_items", group=_group_text(parts, list(kinds))))
        for table in ("antecedents", "prefixes", "offers", "numbered_baskets"):
            engine.create(table, load(f"recommending/{table}"))
        groups = leading(aliased(sales.part(lines.group("basket_key"), at), each) for at, each in enumerate(lines.by))
        query = load("recommending/recommendations", top=options.top, groups=groups, basket=lines.basket)
        if options.items:
            engine.create("suggested", query)
        else:
            step.detail = counted(workspace.stage(options.name, "recommendations", query), "recommendation")
    with workspace.reading(options.name) as stored:
        outcome.labels = dict(engine.rows(load("recommending/labels", items=stored["items"])))
        if options.items:
            outcome.answer = engine.rows(load("recommending/explained", items=stored["items"], rules=stored["rules"]))
    return outcome


def _one_basket(engine: DuckDB, stored: Catalog, options: RecommendOptions, by: list[str]) -> Source:
    """`--items`, as a source."""
    if by:
        raise InputError(
            f"These rules were mined --by {listed(by)}, so --items is not enough. Give a source with those columns."
        )
    items = names(options.items)
    lacking = targets.unknown(engine, items, stored["items"])
    unknown = [f"The rules know no item {item!r}.{hint}" for item, hint in lacking.items()]
    if len(unknown) == len(items):
        raise InputError(f"--items: {unknown[0]}")
    for notice in unknown:
        engine.progress.notice(notice)
    query = sql("SELECT 1 AS basket, unnest([$items]) AS item", items=items)
    return Source(query=query, analysis=options.name)


def _copy_rules(engine: DuckDB, stored: Catalog, by: list[str], types: dict[str, str]) -> None:
    group = _group_text([name(each) for each in by], [types[each] for each in by])
    engine.create("stored_rules", load("recommending/stored_rules", rules=stored["rules"], group=group))
    no_groups = sql("(SELECT '' AS item, '' AS item_group WHERE false)")
    groups = stored["item_groups"] if stored.has("item_groups") else no_groups
    engine.create("hierarchy", sql("FROM $groups", groups=groups))


def _group_text(parts: list[Sql], kinds: list[str]) -> Sql:
    """Groups are matched as text, since store 7 may be a number in one source and text in another."""
    texts = [as_key(each, kind) for each, kind in zip(parts, kinds, strict=False)]
    return sql("CAST([$texts] AS VARCHAR[])", texts=texts)
