"""`recommend` after `rules`: for each basket, the items that it lacks and that the stored rules point to."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.mining import output
from pipeline.mining.schema import group_columns
from pipeline.recommending import groups
from pipeline.recommending.schema import RECOMMENDATIONS
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Answer, Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.bands import Band, in_band
from pipeline.sales.baskets import Baskets
from pipeline.sales.items import notice_twins, unknown
from pipeline.sales.model import Request, one_basket
from pipeline.statements import Hint, Sql, load, name, sql, where
from pipeline.text import counted, listed
from pipeline.values import as_text


@dataclass(frozen=True)
class _Rules:
    """Copies of what is stored, so that the database need not stay open."""

    # (group_text, rule_id, antecedent, consequent, confidence, lift)
    table: WorkingTable
    # (item, item_group), with no rows unless they were mined with a hierarchy.
    hierarchy: WorkingTable
    # (item, label)
    labels: WorkingTable
    by: Sequence[str]
    bands: Sequence[Band]


def for_baskets(request: Request, top: int) -> Outcome:
    workspace = request.workspace
    with workspace.reading(request.analysis) as stored:
        rules = _copied(workspace.engine, stored, output.stored_bands(workspace.engine, stored, "bands"))
    query, outcome = _suggestions(request.with_roles(by=rules.by, bands=rules.bands), rules, top)
    with workspace.progress.step("recommend") as step:
        step.detail = counted(workspace.stage(request.analysis, RECOMMENDATIONS, query), "recommendation")
    return outcome


def for_one(workspace: Workspace, analysis: str, items: Sequence[str], top: int, excluded: Sequence[str]) -> Outcome:
    engine = workspace.engine
    with workspace.reading(analysis) as stored:
        bands = output.stored_bands(engine, stored, "bands")
        items = [in_band(item, bands) for item in items]
        rules = _copied(engine, stored, bands, items)
        check_known(engine, items, stored["items"], rules.by)
    workspace.progress.quiet = True
    query, outcome = _suggestions(one_basket(workspace, analysis, items).with_roles(exclude=excluded), rules, top)
    suggested = engine.create("suggested", query)
    with workspace.reading(analysis) as stored:
        query = load("recommending/rules/explained", suggested=suggested, rules=stored["rules"])
        return replace(outcome, answer=Answer(RECOMMENDATIONS.name, list(engine.columns(query)), engine.rows(query)))


def check_known(engine: DuckDB, items: Sequence[str], known: Sql, by: Sequence[str]) -> None:
    """For the items of one basket."""
    if by:
        raise InputError(
            f"This was mined --by {listed(by)}, so --items is not enough. Give a source with those columns."
        )
    notices = [f"The analysis knows no item {item!r}.{hint}" for item, hint in unknown(engine, items, known).items()]
    if len(notices) == len(items):
        raise InputError(f"--items: {notices[0]}")
    for notice in notices:
        engine.progress.notice(notice)


def _copied(engine: DuckDB, stored: Catalog, bands: Sequence[Band], basket: Sequence[str] = ()) -> _Rules:
    """For one basket, only the rules that could apply to it."""
    types = engine.columns(sql("FROM $rules", rules=stored.require("rules", "rules")))
    by, has_groups = group_columns(types), stored.has("item_groups")
    group = groups.text([(name(each), types[each]) for each in by])
    tidied = sql("[$item FOR written IN [$items]]", item=as_text(sql("written"), "VARCHAR"), items=basket)
    applies = sql("list_has_all($items, antecedent)", items=tidied) if basket and not has_groups else None
    query = load("recommending/rules/stored_rules", rules=stored["rules"], group=group, where=where(applies))
    above = stored["item_groups"] if has_groups else sql("(SELECT '' AS item, '' AS item_group WHERE false)")
    hierarchy = engine.create("hierarchy", sql("FROM $above", above=above))
    table = engine.create("stored_rules", query)
    labels = engine.create("labels", load("recommending/rules/labels", items=stored["items"], rules=table))
    return _Rules(table, hierarchy, labels, by, bands)


def _suggestions(request: Request, rules: _Rules, top: int) -> tuple[Sql, Outcome]:
    """A query for the source's suggestions, and what was read."""
    engine, baskets = request.engine.local, baskets_to_fill(request, rules.hierarchy)
    keys = baskets.keys
    tables = {
        "stored_rules": rules.table,
        "present_items": groups.present_items(engine, baskets.numbering.names, len(rules.by)),
    }
    antecedents = engine.create("antecedents", load("recommending/rules/antecedents", **tables))
    if rules.table.rows and not antecedents.rows and baskets.outcome.baskets > 1:
        engine.progress.notice("These baskets have the items of no rule. Check that --item is as it was for `rules`.")
    prefixes = engine.create("prefixes", load("recommending/rules/prefixes", antecedents=antecedents))
    tables |= {"antecedents": antecedents, "prefixes": prefixes, "hierarchy": rules.hierarchy, "labels": rules.labels}
    query = load("recommending/rules/offers", excluded=request.roles.exclude, **tables)
    offers = engine.create("offers", query)
    numbered = engine.spread(
        engine.create("numbered_baskets", load("recommending/rules/numbered_baskets", baskets=baskets.table()))
    )
    beside = output.groups_as(RECOMMENDATIONS.beside(keys.by), keys.group("basket_key"))
    tables = {"numbered_baskets": numbered, "prefixes": prefixes, "offers": offers}
    return (
        load("recommending/rules/recommendations", top=top, groups=beside, basket=keys.basket, **tables).hinted(
            Hint.JOINS_AS_WRITTEN
        ),
        baskets.outcome,
    )


def baskets_to_fill(request: Request, hierarchy: Sql | None = None) -> Baskets:
    """The baskets that get suggestions. An excluded item is never suggested, but still speaks for others."""
    with request.with_roles(exclude=()).opened() as sales:
        output.check_names(sales.lines.keys, RECOMMENDATIONS.columns.keys() - {"basket"})
        baskets = sales.baskets(hierarchy)
    notice_twins(request.engine, baskets.numbering.names)
    return baskets
