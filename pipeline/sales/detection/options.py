"""Completes the options of a command on a source with the roles that were not given."""

import dataclasses
from collections.abc import Sequence, Set
from contextlib import suppress
from typing import Any, TypeVar

from pipeline.errors import InputError
from pipeline.options import fields
from pipeline.options.fields import ABSENT, flag, names
from pipeline.options.sales import ROLES, BasketOptions, GroupedOptions, ItemOptions, LoadingOptions, SalesOptions
from pipeline.results.workspace import Workspace
from pipeline.sales.detection import layouts, money, orders, roles
from pipeline.sales.detection import sample as samples
from pipeline.sales.detection.choices import Choices
from pipeline.sales.detection.sample import SourceSample
from pipeline.sources.columns import Needs
from pipeline.sources.conditions import user_sql
from pipeline.sources.formats.delimited import UnevenRowsError
from pipeline.sources.source import rereadable, source_of
from pipeline.text import fold, listed

OptionsT = TypeVar("OptionsT", bound=SalesOptions)
# The roles whose absence the user is told of.
_MAIN_ROLES = ("item", "customer", "date", "amount")
# What may be found besides the roles.
_SETTINGS = ("item_delimiter", "fill", "where", "null", "query")


@dataclasses.dataclass(frozen=True)
class Detected:
    """The options that were found, by name, and what the user should know of them."""

    options: dict[str, Any] = dataclasses.field(default_factory=dict)
    remarks: list[str] = dataclasses.field(default_factory=list)
    # All the source's columns, for a message.
    columns: Sequence[str] = ()


def complete(workspace: Workspace, options: OptionsT) -> tuple[OptionsT, list[str]]:
    """Find every role that `load` lacks, or those that another command cannot run without. Say what was found."""
    roles_to_find = ROLES if isinstance(options, LoadingOptions) else options.required_roles
    wanted = {each for each in roles_to_find if getattr(options, each) is None}
    detected = Detected()
    if wanted and not (isinstance(options, BasketOptions) and options.layout != "long"):
        options = dataclasses.replace(options, source=rereadable(options.source))
        with workspace.progress.step("roles"), workspace.progress.muted():
            detected = _detect(workspace, options, wanted)
        workspace.engine.clear()
    found = {option: value for option, value in detected.options.items() if hasattr(options, option)}
    options = dataclasses.replace(options, **found)
    if options.lacking_roles:
        raise _lacking(options, detected.columns)
    return options, [f"Found: {fields.as_flags(found)}", *detected.remarks] if found else detected.remarks


def _detect(workspace: Workspace, options: SalesOptions, wanted: Set[str]) -> Detected:
    """Find the roles of sales lines or, if no role is given and the rows are whole baskets, their layout."""
    given = {each: value for each in (*ROLES, *_SETTINGS) if (value := getattr(options, each, None)) is not None}
    may_be_baskets = isinstance(options, BasketOptions) and not given.keys() & {*ROLES, "item_delimiter"}
    paths = source_of(options).paths
    if may_be_baskets and paths and all(each.endswith(".dat") for each in paths):
        return Detected({"layout": "list"})
    try:
        sample, dialect = _sample(workspace, options, given)
    except InputError as error:
        if may_be_baskets and isinstance(error, UnevenRowsError) and layouts.is_ragged(workspace, source_of(options)):
            return Detected({"layout": "list"})
        if options.lacking_roles:
            raise
        # If the whole source cannot be read either, the user is told that, and never sees this.
        return Detected(remarks=[f"No further roles were looked for, as the first rows cannot be used alone: {error}"])
    choices = Choices(sample, given, wanted)
    _find_roles(choices)
    if may_be_baskets and (not choices["item"] or choices["basket"] is None):
        in_one_cell = {"layout": "list", "item": choices["item"]} if choices["item_delimiter"] else {}
        if layout := in_one_cell or layouts.of_columns(sample):
            return Detected(dialect | layout)
    _keep_wanted(choices)
    _find_settings(choices, options)
    found = {each: choices.found[each] for each in (*ROLES, *_SETTINGS) if choices.found.get(each) is not None}
    return Detected(found | dialect, [*choices.remarks, *_not_found(choices)], sample.table.every)


def _keep_wanted(choices: Choices) -> None:
    """Forget the roles that were found only as evidence. A customer's day needs its customer and its date."""
    if choices["basket"] is ABSENT and "basket" in choices.wanted:
        choices.wanted = {*choices.wanted, "customer", "date"}
        choices.remarks.insert(0, "No column is named like a receipt number, so a basket is a customer's day.")
    choices.found = {each: value for each, value in choices.found.items() if each in {*choices.wanted, *_SETTINGS}}


def _not_found(choices: Choices) -> list[str]:
    """Name the main roles that have no column, if some columns have no role."""
    missing = [flag(each) for each in _MAIN_ROLES if each in choices.wanted and choices.is_open(each)]
    in_sql = user_sql.words(" ".join(choices[each] or "" for each in ("amount", "where", "query")))
    unused = [each for each in choices.own_columns if fold(each) not in in_sql]
    if not (missing and unused):
        return []
    return [f"Not found: {listed(missing)}. If one of these is meant, name it: {listed(unused, 8)}."]


def _sample(workspace: Workspace, options: SalesOptions, given: dict[str, Any]) -> tuple[SourceSample, dict[str, Any]]:
    """Take the first rows. If they are one column, with spaces in its name, also give the option that splits it."""
    columns = {
        role: names(given[role]) if role in ("basket", "label") else [given[role]] for role in ROLES if given.get(role)
    }
    named = [(flag(role), each) for role in columns if role != "amount" for each in columns[role]]
    needs = Needs(named, wants_the_rest=True)
    sample = samples.take(workspace, source_of(options), needs)
    if not sample.rows:
        raise InputError("--query gives no rows. Loosen it." if options.query else "The source has no rows.")
    if len(sample.columns) == 1 and " " in sample.columns[0] and source_of(options).paths and not options.delimiter:
        with suppress(InputError):
            spaced = source_of(dataclasses.replace(options, delimiter="space"))
            return samples.take(workspace, spaced, needs), {"delimiter": "space"}
    return sample, {}


def _find_roles(choices: Choices) -> None:
    """Look for each role that is open. The later ones are confirmed by the earlier."""
    steps = {"date": roles.find_date, "customer": roles.find_customer, "item": roles.find_item}
    for role, find in (steps | {"basket": roles.find_basket}).items():
        if choices.is_open(role):
            find(choices)
    if choices.is_open("item") and choices.basket_key:
        roles.find_vague_item(choices)
    item = choices["item"] and choices.sample.table.find(choices["item"])
    if item in choices.sample.columns and choices.is_open("item_delimiter") and "item" in choices.found:
        orders.find_item_delimiter(choices)
    is_listed = item and (item not in choices.sample.columns or choices["item_delimiter"])
    steps = {"store": roles.find_store} if choices.basket_key else {}
    if item and not is_listed:
        steps |= {"label": roles.find_label, "category": roles.find_category}
    if not is_listed:
        steps["quantity"] = money.find_quantity
    steps["amount"] = money.find_amount
    for role, find in steps.items():
        if choices.is_open(role) and (role in choices.wanted or (role == "quantity" and "amount" in choices.wanted)):
            find(choices)


def _find_settings(choices: Choices, options: SalesOptions) -> None:
    if choices.found.get("customer") and choices.is_open("null"):
        roles.find_null(choices)
    if choices["where"] is not ABSENT:
        orders.find_where(choices)
    source = source_of(options)
    if not source.query:  # A query may have seen to that.
        orders.find_refunds(choices, can_query=not (source.table or source.postgres))
    if choices["amount"] and "amount" in choices.wanted:
        orders.check_currency(choices)
    if choices.is_open("fill"):
        used = [each for role in ("customer", "date", "store") for each in choices.columns_of(role)]
        used += names(options.keep) if isinstance(options, LoadingOptions) else ()
        used += names(options.by) if isinstance(options, GroupedOptions) else ()
        orders.find_fill(choices, used)
    if choices.found.get("item_delimiter") and not isinstance(options, ItemOptions):
        del choices.found["item_delimiter"]


def _lacking(options: SalesOptions, columns: Sequence[str]) -> InputError:
    lacking = options.lacking_roles
    message = f"{options.command} needs {listed(lacking)}."
    if columns:
        message += f" No column was found for that, so name it, as in {lacking[0]} COLUMN."
        message += f" The columns are: {listed(columns)}."
    if len(source_of(options).paths) > 1:
        message += " If one of the files describes the products, give that as --lookup, and not as a source."
    elif {"--basket", "--item"} <= set(lacking) and isinstance(options, BasketOptions):
        message += (
            " If each row is a whole basket, use --layout list. If each is a customer or another record, use "
            "`basketry cluster`, or `basketry rules` with --layout attributes."
        )
    return InputError(message)
