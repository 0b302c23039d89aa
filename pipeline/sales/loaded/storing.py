"""`load`: bring the stored lines up to date, and describe them for the other commands and for users' SQL."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales.blocks import Blocks
from pipeline.sales.loaded import columns, description, facts, item_totals
from pipeline.sales.loaded.description import Description, Extra
from pipeline.sales.loaded.options import source_in
from pipeline.sales.model import Request
from pipeline.sales.roles import Roles
from pipeline.sales.schema import LOAD, SALES_ITEMS, SALES_LINES, STORE
from pipeline.sales.stored.memo import Memo
from pipeline.sales.stored.update import Update, updated
from pipeline.sources import returns
from pipeline.statements import load, name, sql
from pipeline.text import counted


def store(request: Request, options: Mapping[str, Any], forgotten: Sequence[str], blocks: Blocks) -> Outcome:
    """`options` and `forgotten` are as `Description` has them."""
    workspace, engine, schema = request.workspace, request.engine.local, request.analysis
    plan = facts.planned(workspace, request.source, replace(request.roles, keeps_all=True))
    with updated(workspace, STORE, plan.source, plan.roles, blocks) as update, workspace.progress.step("items") as step:
        found, memo = facts.of_update(engine, update, plan, request.roles), update.plan.memo
        totals, run_id = item_totals.totals(engine, update, blocks), workspace.next_run_id()
        sales = Description(
            roles=_roles(request.roles, memo),
            extras=[*_kept(memo), *found.extras],
            options=options,
            forgotten=forgotten,
            timezone=engine.timezone,
            first_day=str(update.plan.period.first) if request.roles.window.length else None,
            returns_left_out=sum(memo.hidden.values()),
            lookups=facts.checksum(engine, plan),
            load_id=run_id,
            changed_by=run_id,
        )
        if (earlier := description.own(engine, update.catalog)) and _is_as_before(update, sales, earlier):
            sales = replace(sales, changed_by=earlier.changed_by)
        if earlier and source_in(earlier.options) != source_in(options) and not update.outcome.rows_reused:
            engine.progress.notice(
                "These sales replace those that were loaded from another source. To have both, load them together, as "
                "one folder or several files."
            )
        outcome = _outcome(workspace, update, request, sales)
        workspace.stage(
            schema, LOAD.description, sql("SELECT $text AS description", text=sales.as_json()), is_shown=False
        )
        workspace.stage(schema, LOAD.item_totals, sql("FROM $totals", totals=totals))
        for level, table in found.tables.items():
            workspace.stage(schema, getattr(LOAD, f"{level}_facts"), sql("FROM $facts", facts=table))
        items = workspace.stage(schema, SALES_ITEMS, item_totals.described(update, totals, found.tables["item"]))
        step.detail = counted(items, "item")
    view = columns.query(columns.for_users(sales), partial(name, schema))
    workspace.stage_view(schema, SALES_LINES, view, is_over_a_patch=True)
    return outcome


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


def _outcome(workspace: Workspace, update: Update, request: Request, sales: Description) -> Outcome:
    is_return = sql("is_return" if "quantity" in sales.roles else "false")
    query = load(
        "sales/loaded/basket_counts", pieces=update.pieces.table, split=update.pieces.split, is_return=is_return
    )
    baskets, returned = workspace.engine.row(query)
    if not baskets and request.roles.returns != "keep":
        raise returns.only_returns(request.source)
    days = update.plan.period.days
    remarks = [f"The sales run from {days[0]} to {days[-1]}."] if days else []
    if returned:
        remarks.append(
            f"{counted(returned, 'line')} marked is_return, for a {sales.roles['quantity'][0]} of 0 or less."
        )
    without_item = update.outcome.rows_without_item if "item" in sales.roles else 0
    return replace(
        update.outcome, baskets=baskets, rows_without_item=without_item, remarks=remarks + update.outcome.remarks
    )
