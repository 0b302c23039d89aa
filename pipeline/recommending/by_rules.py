"""`recommend` after `rules`: the items that a basket lacks, ranked by the best stored rule that suggests each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.output import groups_as, stored_bands
from pipeline.mining.schema import group_columns
from pipeline.recommending.groups import group_text
from pipeline.recommending.new_baskets import check_one_basket, read_baskets
from pipeline.recommending.schema import RECOMMENDATIONS
from pipeline.results.catalog import Catalog
from pipeline.results.runs import Answer, Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import fees
from pipeline.sales.bands import in_band
from pipeline.sales.model import Request, one_basket
from pipeline.statements import Hint, Sql, load, name, sql, where
from pipeline.text import counted
from pipeline.values import as_text


@dataclass(frozen=True)
class _CopiedRules:
    """Copies of what `rules` stored, so that the database can be closed."""

    # (group_text, rule_id, antecedent, consequent, confidence, lift)
    table: WorkingTable
    # (item, item_group), with no rows unless the rules were mined with a hierarchy.
    hierarchy: WorkingTable
    # (item, label)
    labels: WorkingTable
    by: Sequence[str]


def recommend_for_baskets(request: Request, top: int) -> Outcome:
    """Stage `recommendations` for every basket of the source."""
    workspace = request.workspace
    with workspace.reading(request.analysis) as stored:
        bands = stored_bands(workspace.engine, stored, "bands")
        rules = _copy_rules(workspace.engine, stored)
        excluded = [*request.roles.exclude, *fees.among(workspace.engine, stored["items"], request.roles.include)]
    query, outcome = _apply_rules(request.with_roles(by=rules.by, bands=bands, exclude=excluded), rules, top)
    with workspace.progress.step("recommend") as step:
        step.detail = counted(workspace.stage(request.analysis, RECOMMENDATIONS, query), "recommendation")
    return outcome


def recommend_for_items(
    workspace: Workspace,
    analysis: str,
    items: Sequence[str],
    top: int,
    excluded: Sequence[str],
    included: Sequence[str],
) -> Outcome:
    """Answer `--items`, with each suggestion's rule in words, and store nothing."""
    engine = workspace.engine
    with workspace.reading(analysis) as stored:
        bands = stored_bands(engine, stored, "bands")
        items = [in_band(item, bands) for item in items]
        rules = _copy_rules(engine, stored, items)
        check_one_basket(engine, items, stored["items"], rules.by)
        excluded = [*excluded, *fees.among(engine, stored["items"], included)]
    # The basket is read like any source, but the steps of that are not worth showing.
    workspace.progress.quiet = True
    query, outcome = _apply_rules(one_basket(workspace, analysis, items).with_roles(exclude=excluded), rules, top)
    suggestions = engine.create("suggestions", query)
    with workspace.reading(analysis) as stored:
        template = "SELECT $suggestions.*, rule FROM $suggestions JOIN $rules USING (rule_id) ORDER BY rank"
        query = sql(template, suggestions=suggestions, rules=stored["rules"])
        return replace(outcome, answer=Answer(RECOMMENDATIONS.name, list(engine.columns(query)), engine.rows(query)))


def _copy_rules(engine: DuckDB, stored: Catalog, basket: Sequence[str] = ()) -> _CopiedRules:
    """Copy the stored rules. Given a basket's items, copy only those that could apply to it."""
    rules = stored.require("rules", "rules")
    by = group_columns(engine.columns(sql("FROM $rules", rules=rules)))
    item_groups, applies = sql("(SELECT '' AS item, '' AS item_group WHERE false)"), None
    if stored.has("item_groups"):
        # An antecedent may then name a group above an item of the basket, so every rule could apply.
        item_groups = stored["item_groups"]
    elif basket:
        tidied = as_text(sql("written"), "VARCHAR")
        applies = sql("list_has_all([$tidied FOR written IN [$basket]], antecedent)", tidied=tidied, basket=basket)
    query = sql(
        "SELECT $group AS group_text, rule_id, antecedent, consequent, confidence, lift FROM $rules $where",
        group=group_text(engine, rules, [name(each) for each in by]),
        rules=rules,
        where=where(applies),
    )
    table = engine.create("stored_rules", query)
    # An item has a label in each group. That of the group in which it sells most is taken.
    query = sql(
        "SELECT item, first(label ORDER BY count DESC, label) AS label FROM $items "
        "WHERE label IS NOT NULL AND item IN (SELECT unnest(consequent) FROM $rules) GROUP BY item",
        items=stored["items"],
        rules=table,
    )
    hierarchy = engine.create("hierarchy", sql("FROM $item_groups", item_groups=item_groups))
    return _CopiedRules(table, hierarchy, engine.create("labels", query), by)


def _apply_rules(request: Request, rules: _CopiedRules, top: int) -> tuple[Sql, Outcome]:
    """Read the baskets, and write the query for their recommendations. The outcome says what was read."""
    engine = request.engine.local
    baskets, new_items = read_baskets(request, rules.hierarchy)
    query = load("recommending/rules/antecedents", rules=rules.table, new_items=new_items)
    antecedents = engine.create("antecedents", query)
    if rules.table.rows and not antecedents.rows and baskets.outcome.baskets > 1:
        engine.progress.notice("These baskets have the items of no rule. Check that --item is as it was for `rules`.")
    prefix_tree = engine.create("prefix_tree", load("recommending/rules/prefix_tree", antecedents=antecedents))
    query = load(
        "recommending/rules/consequents",
        rules=rules.table,
        antecedents=antecedents,
        prefix_tree=prefix_tree,
        new_items=new_items,
        labels=rules.labels,
        hierarchy=rules.hierarchy,
        excluded=request.roles.exclude,
    )
    consequents = engine.create("consequents", query)
    # A number is quicker to group by than a basket's key.
    query = sql(
        "SELECT CAST(row_number() OVER (ORDER BY basket_key) AS INTEGER) AS basket_number, basket_key, item_ids "
        "FROM $baskets",
        baskets=baskets.table(),
    )
    query = load(
        "recommending/rules/recommendations",
        baskets=engine.spread(engine.create("numbered_baskets", query)),
        prefix_tree=prefix_tree,
        consequents=consequents,
        top=top,
        groups=groups_as(RECOMMENDATIONS.beside(baskets.keys.by), baskets.keys.group("basket_key")),
        basket=baskets.keys.basket,
    )
    return query.hinted(Hint.JOINS_AS_WRITTEN), baskets.outcome
