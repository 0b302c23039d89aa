"""Does the work of `load`: updates the stored lines, and describes them for the other commands and for users' SQL."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import asdict, replace

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.options.fields import names
from pipeline.options.sales import LoadingOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import fees
from pipeline.sales.amounts import UNSIGNED_REFUNDS
from pipeline.sales.blocks import Blocks
from pipeline.sales.lines import KEPT_PREFIX
from pipeline.sales.loaded import columns, description, item_totals
from pipeline.sales.loaded.description import ExtraColumn, Grain, LoadDescription
from pipeline.sales.loaded.dimensions import DimensionPlan, build_dimensions, plan_dimensions
from pipeline.sales.loaded.number_styles import find_styles
from pipeline.sales.loaded.repeating import save_options, source_location
from pipeline.sales.model import Request
from pipeline.sales.roles import Roles
from pipeline.sales.schema import DIMENSIONS, LOAD, SALES_ITEMS, SALES_LINES, STORE
from pipeline.sales.stored.manifest import Manifest, count_lines
from pipeline.sales.stored.update import StoreUpdate, update_store
from pipeline.sources import lookups, returns
from pipeline.statements import Hint, load, sql
from pipeline.text import counted


def store_sales(request: Request, options: LoadingOptions, blocks: Blocks) -> Outcome:
    """Stage the line store, its dimensions and its description, with `sales_items` and the view `sales_lines`."""
    workspace, engine, schema = request.workspace, request.engine.local, request.analysis
    roles = replace(request.roles, is_for_load=True, keep=names(options.keep))
    plan = plan_dimensions(workspace, request.source, roles, finds_category=options.category is None)
    with (
        update_store(workspace, STORE, plan.line_source, plan.line_roles, blocks) as update,
        workspace.progress.step("items") as step,
    ):
        dimensions, looked_up = build_dimensions(engine, update, plan)
        previous = description.read_description(engine, update.catalog)
        sales = _describe(workspace, options, update, plan, dimensions, looked_up, previous)
        if not sales.baskets and roles.returns != "keep":
            raise returns.only_returns(request.source)
        has_other_source = previous and source_location(previous.options) != source_location(sales.options)
        if has_other_source and not update.outcome.rows_reused:
            engine.progress.notice(
                "These sales replace those that were loaded from another source. To have both, load them together, as "
                "one folder or several files."
            )
        as_json = sql("SELECT $json AS json", json=json.dumps(asdict(sales)))
        workspace.stage(schema, LOAD.description, as_json, is_shown=False)
        for grain, dimension in dimensions.items():
            workspace.stage(schema, DIMENSIONS[grain], sql("FROM $dimension", dimension=dimension))
        totals = item_totals.total_items(engine, update, blocks)
        workspace.stage(schema, LOAD.item_totals, sql("FROM $totals", totals=totals))
        query = item_totals.sales_items(update, totals, dimensions["item"], roles.include)
        step.detail = counted(workspace.stage(schema, SALES_ITEMS, query), "item")
    workspace.stage_view(schema, SALES_LINES, columns.sales_lines(sales, schema, options.decimal), is_over_a_patch=True)
    outcome = _outcome(update, sales, detected_category=None if roles.category else plan.roles.category)
    return outcome.with_remarks(*fees.remarks(engine, workspace.staged_only(schema)[SALES_ITEMS.name]))


def _describe(
    workspace: Workspace,
    options: LoadingOptions,
    update: StoreUpdate,
    plan: DimensionPlan,
    dimensions: Mapping[Grain, WorkingTable],
    looked_up: Sequence[ExtraColumn],
    previous: LoadDescription | None,
) -> LoadDescription:
    engine, manifest, run_id = workspace.engine, update.manifest, workspace.next_run_id()
    extras = [
        ExtraColumn(manifest.source_names[column], "line", column, is_text=manifest.has_text and kind == "VARCHAR")
        for column, kind in manifest.types.items()
        if column.startswith(KEPT_PREFIX)
    ]
    extras += looked_up
    tables = {"line": update.pieces.table, **dimensions}
    saved_options, unsaved_options, folder = save_options(options)
    basket_count, return_count = _count_baskets_and_returns(engine, update, previous)
    sales = LoadDescription(
        roles=_source_columns_by_role(plan.roles, manifest),
        extras=extras,
        styles={
            each.name: find_styles(engine, each, tables[each.grain], update.small_change, previous)
            for each in extras
            if each.is_text
        },
        source_columns=list(dict.fromkeys([*manifest.source_columns, *manifest.keys, *(each.name for each in extras)])),
        has_new_signs=UNSIGNED_REFUNDS in map(tuple, manifest.readings),
        options=saved_options,
        unsaved_options=unsaved_options,
        folder=folder,
        timezone=engine.timezone,
        first_day=str(update.plan.period.first) if plan.roles.window.length else None,
        lines=count_lines(manifest.stored),
        baskets=basket_count,
        returns=return_count,
        returns_left_out=sum(manifest.returns_left_out.values()),
        lookups=lookups.checksum(engine, [each.table for each in plan.lookups]),
        load_id=run_id,
        changed_by=run_id,
    )
    if (
        previous
        and not (update.plan.added or update.plan.removed)
        and (sales.roles, sales.lookups) == (previous.roles, previous.lookups)
        and all(sales.options.get(each) == previous.options.get(each) for each in ("returns", "as_of", "include"))
    ):  # Every command would give what it gave from the previous load.
        return replace(sales, changed_by=previous.changed_by)
    return sales


def _count_baskets_and_returns(
    engine: DuckDB, update: StoreUpdate, previous: LoadDescription | None
) -> tuple[int, int]:
    """Count the baskets that hold something that is no return, and the lines that are returns."""
    pieces, is_return = update.pieces, sql("is_return" if "is_return" in update.manifest.types else "false")
    if previous and update.small_change:
        query = load("sales/loaded/basket_count_changes", touched=update.small_change, is_return=is_return)
        more_baskets, more_returns = engine.row(query)
        return previous.baskets + more_baskets, previous.returns + more_returns
    query = load("sales/loaded/basket_counts", pieces=pieces.table, split=pieces.split, is_return=is_return)
    basket_count, return_count = engine.row(query.hinted(Hint.JOINS_AS_WRITTEN))
    return basket_count, return_count


def _source_columns_by_role(roles: Roles, manifest: Manifest) -> dict[str, list[str]]:
    """Give `LoadDescription.roles`. A layout other than `long` has items, though no one column need hold them."""
    item = roles.item or ("item" if roles.layout != "long" else None)
    single = {"item": item, "category": roles.category, "customer": roles.customer, "date": roles.date}
    single |= {"store": roles.store, "quantity": manifest.source_names.get("quantity"), "amount": roles.amount}
    by_role = {"basket": list(manifest.keys)} | {role: [column] for role, column in single.items() if column}
    if roles.label:
        by_role["label"] = list(roles.label)
    return by_role


def _outcome(update: StoreUpdate, sales: LoadDescription, detected_category: str | None) -> Outcome:
    """Add to the update's record the baskets, and remarks on the days, the returns and the category."""
    outcome, remarks = update.outcome, []
    if days := update.plan.period.days:
        remarks.append(f"The sales run from {days[0]} to {days[-1]}.")
    if sales.returns:
        quantity = sales.roles["quantity"][0]
        remarks.append(f"{counted(sales.returns, 'line')} marked is_return, for a {quantity} of 0 or less.")
    if detected_category:
        remarks.append(f"An item's category is its {detected_category}. For another column, give --category.")
    without_item = outcome.rows_without_item if "item" in sales.roles else 0
    return replace(outcome, baskets=sales.baskets, rows_without_item=without_item, remarks=[*remarks, *outcome.remarks])
