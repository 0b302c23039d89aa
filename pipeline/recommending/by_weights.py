"""`recommend` after `affinities`, for a source of baskets: the items that each lacks, ranked by the stored weights."""

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.mining.output import groups_as, stored_bands
from pipeline.recommending.batches import Recipients, suggest, with_names
from pipeline.recommending.groups import group_text_of_key
from pipeline.recommending.model import ItemModel, stored_model
from pipeline.recommending.new_baskets import read_baskets
from pipeline.recommending.schema import PAIR_BANDS, RECOMMENDATIONS
from pipeline.results.runs import Outcome
from pipeline.sales.baskets import Baskets
from pipeline.sales.model import Request
from pipeline.statements import Hint, load, sql
from pipeline.text import counted


def recommend_for_baskets(request: Request, top: int) -> Outcome:
    """Stage `recommendations` for every basket of the source."""
    workspace, engine = request.workspace, request.engine.local
    with workspace.reading(request.analysis) as stored:
        model, by = stored_model(engine, stored, request.roles.exclude, request.roles.include)
        bands = stored_bands(engine, stored, PAIR_BANDS.name)
    baskets, new_items = read_baskets(request.with_roles(by=by, bands=bands))
    table = baskets.table()
    with workspace.progress.step("recommend") as step:
        recipients = _as_recipients(engine, baskets, table, new_items, model)
        query = sql(
            "SELECT $groups $basket, rank, item, NULL AS confidence, NULL AS lift, NULL AS rule_id, label, score, "
            "because FROM $suggestions JOIN $recipients USING (recipient_id) ORDER BY recipient_id, rank",
            suggestions=with_names(model, suggest(engine, model, recipients, top)),
            recipients=recipients.table,
            groups=groups_as(RECOMMENDATIONS.beside(by), baskets.keys.group("basket_key")),
            basket=baskets.keys.basket,
        )
        step.detail = counted(workspace.stage(request.analysis, RECOMMENDATIONS, query), "recommendation")
    query = sql("SELECT count(*) FILTER (group_id IS NULL) FROM $table", table=recipients.table)
    (in_unknown_groups,) = engine.row(query)
    (with_known_items,) = engine.row(sql("SELECT count(DISTINCT recipient_id) FROM $items", items=recipients.items))
    if in_unknown_groups:
        engine.progress.notice(
            f"No suggestions for {counted(in_unknown_groups, 'basket')} of groups that affinities never saw."
        )
    if unscored := recipients.table.rows - with_known_items - in_unknown_groups:
        return baskets.outcome.with_remarks(f"Only best sellers for {counted(unscored, 'basket')} with no known item.")
    return baskets.outcome


def _as_recipients(
    engine: DuckDB, baskets: Baskets, table: WorkingTable, new_items: WorkingTable, model: ItemModel
) -> Recipients:
    """Number the baskets, and give their groups and items the model's ids. Unknown items are left out."""
    group = group_text_of_key(engine, table, baskets.keys.group("basket_key"), baskets.keys.by)
    query = sql(
        "SELECT CAST(row_number() OVER (ORDER BY basket_key) AS INTEGER) AS recipient_id, basket_key, group_id, "
        "item_ids FROM $baskets LEFT JOIN (SELECT DISTINCT group_text, group_id FROM $items) ON group_text = $group "
        "ORDER BY recipient_id",
        baskets=table,
        items=model.items,
        group=group,
    )
    recipients = engine.create("recipients", query)
    query = load("recommending/scoring/basket_items", recipients=recipients, new_items=new_items, items=model.items)
    return Recipients(recipients, engine.create("recipient_items", query.hinted(Hint.JOINS_AS_WRITTEN)))
