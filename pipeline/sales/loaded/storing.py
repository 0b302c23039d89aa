"""`load`: bring the stored lines up to date, and describe them for the other commands and for users' SQL."""

from dataclasses import replace
from functools import partial

from pipeline.engines.duck import DuckDB
from pipeline.options.fields import names
from pipeline.options.sales import LoadingOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.amounts import NEW_SIGNS
from pipeline.sales.blocks import Blocks
from pipeline.sales.loaded import columns, description, facts, item_totals, spellings
from pipeline.sales.loaded.description import Description, Extra
from pipeline.sales.loaded.repeating import remembered, source_in
from pipeline.sales.model import Request
from pipeline.sales.roles import Roles
from pipeline.sales.schema import LOAD, SALES_ITEMS, SALES_LINES, STORE
from pipeline.sales.stored.memo import Memo
from pipeline.sales.stored.update import Update, updated
from pipeline.sources import returns
from pipeline.statements import Hint, load, name, sql
from pipeline.text import counted


def store(request: Request, options: LoadingOptions, blocks: Blocks) -> Outcome:
    workspace, engine, schema = request.workspace, request.engine.local, request.analysis
    roles = replace(request.roles, keeps_all=True, keep=names(options.keep))
    plan = facts.planned(workspace, request.source, roles, finds_category=options.category is None)
    with updated(workspace, STORE, plan.source, plan.read, blocks) as update, workspace.progress.step("items") as step:
        found, earlier = facts.of_update(engine, update, plan), description.own(engine, update.catalog)
        extras = [*_kept(update.plan.memo), *found.extras]
        written = spellings.of_extras(engine, update, found, extras, earlier)
        sales = _described(workspace, update, plan, extras, spellings.as_noted(written), options, earlier)
        if not sales.baskets and roles.returns != "keep":
            raise returns.only_returns(request.source)
        if earlier and source_in(earlier.options) != source_in(sales.options) and not update.outcome.rows_reused:
            engine.progress.notice(
                "These sales replace those that were loaded from another source. To have both, load them together, as "
                "one folder or several files."
            )
        workspace.stage(schema, LOAD.description, sql("SELECT $json AS json", json=sales.as_json()), is_shown=False)
        for level, table in found.tables.items():
            workspace.stage(schema, getattr(LOAD, f"{level}_facts"), sql("FROM $facts", facts=table))
        totals = item_totals.totals(engine, update, blocks)
        workspace.stage(schema, LOAD.item_totals, sql("FROM $totals", totals=totals))
        items = workspace.stage(schema, SALES_ITEMS, item_totals.described(update, totals, found.tables["item"]))
        step.detail = counted(items, "item")
    view = columns.sales_lines(sales, partial(name, schema), written, options.decimal)
    workspace.stage_view(schema, SALES_LINES, view, is_over_a_patch=True)
    return _outcome(update, sales, found_category=None if roles.category else plan.roles.category)


def _described(
    workspace: Workspace,
    update: Update,
    plan: facts.Plan,
    extras: list[Extra],
    styles: dict[str, list[str]],
    options: LoadingOptions,
    earlier: Description | None,
) -> Description:
    engine, memo, run_id = workspace.engine, update.plan.memo, workspace.next_run_id()
    (kept, forgotten), (baskets, returned) = remembered(options), _counts(engine, update, earlier)
    sales = Description(
        roles=_roles(plan.roles, memo),
        extras=extras,
        styles=styles,
        source_columns=list(dict.fromkeys([*memo.source_columns, *memo.keys, *(each.name for each in extras)])),
        has_new_signs=[*NEW_SIGNS] in [list(each) for each in memo.readings],
        options=kept,
        forgotten=forgotten,
        timezone=engine.timezone,
        first_day=str(update.plan.period.first) if plan.roles.window.length else None,
        lines=memo.totals().lines,
        baskets=baskets,
        returns=returned,
        returns_left_out=sum(memo.hidden.values()),
        lookups=facts.checksum(engine, plan),
        load_id=run_id,
        changed_by=run_id,
    )
    return replace(sales, changed_by=earlier.changed_by) if earlier and _is_as_before(update, sales, earlier) else sales


def _counts(engine: DuckDB, update: Update, earlier: Description | None) -> tuple[int, int]:
    """How many baskets hold something that is no return, and how many lines are returns."""
    stored, is_return = update.pieces, sql("is_return" if "is_return" in update.plan.memo.types else "false")
    if not (earlier and stored.touched and update.is_slight):
        query = load("sales/loaded/basket_counts", pieces=stored.table, split=stored.split, is_return=is_return).hinted(
            Hint.JOINS_AS_WRITTEN
        )
        baskets, returned = engine.row(query)
        return baskets, returned
    baskets, returned = engine.row(load("sales/loaded/changed_counts", pieces=stored.touched, is_return=is_return))
    return earlier.baskets + baskets, earlier.returns + returned


def _roles(roles: Roles, memo: Memo) -> dict[str, list[str]]:
    """A layout other than `long` has items, though no one column need hold them."""
    item = roles.item or ("item" if roles.layout != "long" else None)
    single = {"item": item, "category": roles.category, "customer": roles.customer, "date": roles.date}
    single |= {"store": roles.store, "quantity": memo.source_names.get("quantity"), "amount": roles.amount}
    found = {role: [called] for role, called in single.items() if called}
    return {"basket": list(memo.keys), **found, **({"label": list(roles.label)} if roles.label else {})}


def _kept(memo: Memo) -> list[Extra]:
    return [
        Extra(memo.source_names[each], "line", each, memo.has_text and kind == "VARCHAR")
        for each, kind in memo.types.items()
        if each.startswith("kept_")
    ]


def _is_as_before(update: Update, now: Description, earlier: Description) -> bool:
    """Whether every command would give what it gave from the last load."""
    inherited = [[each.options.get(option) for option in ("returns", "as_of")] for each in (now, earlier)]
    is_alike = (now.roles, now.lookups, inherited[0]) == (earlier.roles, earlier.lookups, inherited[1])
    return is_alike and not (update.plan.added or update.plan.removed)


def _outcome(update: Update, sales: Description, found_category: str | None) -> Outcome:
    days, outcome = update.plan.period.days, update.outcome
    remarks = [f"The sales run from {days[0]} to {days[-1]}."] if days else []
    if sales.returns:
        remarks.append(
            f"{counted(sales.returns, 'line')} marked is_return, for a {sales.roles['quantity'][0]} of 0 or less."
        )
    if found_category:
        remarks.append(f"An item's category is its {found_category}. For another column, give --category.")
    without_item = outcome.rows_without_item if "item" in sales.roles else 0
    return replace(outcome, baskets=sales.baskets, rows_without_item=without_item, remarks=[*remarks, *outcome.remarks])
