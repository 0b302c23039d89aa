"""Builds the dimension tables of items, customers and stores, with the columns that lookup tables add to them.

Those columns are stored once for each item, customer or store, and not on every line. So when such a lookup table
changes, no line has to be read again. Any other lookup table is joined to the lines as they are read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from pipeline import values
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.results.workspace import Workspace
from pipeline.sales.lines import join_label
from pipeline.sales.loaded.description import ExtraColumn, Grain
from pipeline.sales.roles import Roles
from pipeline.sales.stored.update import StoreUpdate
from pipeline.sources import lookups
from pipeline.sources.columns import Needs, Rows, find
from pipeline.sources.conditions import user_sql
from pipeline.sources.reader import columns_of
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, name, sql
from pipeline.text import fold


class DimensionLookup(NamedTuple):
    """A lookup table that describes items, customers or stores, and the columns that it adds to them."""

    grain: Grain
    table: lookups.LookupTable
    columns: Sequence[str]


@dataclass(frozen=True)
class DimensionPlan:
    """Which columns a load reads with its lines, and which it joins to the dimensions afterwards."""

    # All the roles that the loaded sales will have.
    roles: Roles
    # What to read the lines from. It has the lookup tables only if the lines depend on any.
    line_source: Source
    # The roles to read with the lines. They lack a label or a category that will come from a lookup table of items.
    line_roles: Roles
    lookups: Sequence[DimensionLookup]


def plan_dimensions(workspace: Workspace, source: Source, roles: Roles, *, finds_category: bool) -> DimensionPlan:
    """Read the lookup tables, and divide their columns between the dimensions and the lines."""
    if not source.lookups:
        return DimensionPlan(roles, source, roles, [])
    needs = Needs(identifiers=[*filter(None, _key_columns(roles).values())])
    tables = lookups.load_all(workspace, source, needs)
    if finds_category and roles.item and roles.layout == "long":
        roles = replace(roles, category=lookups.category_of(tables, roles.item, roles.label))
    of_dimensions, line_columns = _classify_lookups(tables, columns_of(workspace, source), roles)
    in_dimensions = {fold(column) for each in of_dimensions for column in each.columns}
    in_items = {fold(column) for each in of_dimensions if each.grain == "item" for column in each.columns}
    keep = [each for each in roles.keep if fold(each) not in in_dimensions]
    if not source.query:  # What a --query does not select is gone, and what it does is there for --keep.
        keep += line_columns
    line_roles = replace(
        roles,
        keep=list({fold(each): each for each in keep}.values()),
        label=() if in_items.issuperset(map(fold, roles.label)) else roles.label,
        category=None if fold(roles.category or "") in in_items else roles.category,
    )
    # The lines can do without the lookup tables if all describe dimensions, and nothing else needs their columns.
    if len(of_dimensions) == len(tables) and not source.query and not in_dimensions & _used_columns(source, line_roles):
        return DimensionPlan(roles, replace(source, lookups=()), line_roles, of_dimensions)
    copies = []
    for at, (grain, table, columns) in enumerate(of_dimensions):
        # Reading the source loads the lookup table again, under the same name and with other types.
        copy = sql("FROM $copy", copy=workspace.engine.create(f"dimension_lookup_{at}", table.rows.query))
        copies.append(DimensionLookup(grain, replace(table, rows=replace(table.rows, query=copy)), columns))
    return DimensionPlan(roles, source, line_roles, copies)


def build_dimensions(
    engine: DuckDB, update: StoreUpdate, plan: DimensionPlan
) -> tuple[dict[Grain, WorkingTable], list[ExtraColumn]]:
    """Create a table for each dimension that the sales have, and list the extra columns that those hold.

    Items have (code, item, label, category), and customers and stores (code, value), before their extra columns.
    """
    items = "SELECT spelling AS code, item AS value, tidy_label, tidy_category FROM $spellings WHERE lines > 0"
    dictionaries = {"item": engine.create("item_dictionary", sql(items, spellings=update.pieces.spellings))}
    dictionaries |= update.dictionaries
    tables, extras = {}, []
    for grain, key_column in _key_columns(plan.roles).items():
        if grain not in dictionaries:
            continue
        its_lookups = [each for each in plan.lookups if each.grain == grain]
        rows = _join_lookups(engine, dictionaries[grain], grain, key_column, its_lookups)
        picks = {"code": name("(code)")}
        picks |= _item_columns(rows, plan) if grain == "item" else {"value": name("(value)")}
        for at, column in enumerate(column for each in its_lookups for column in each.columns):
            extras.append(ExtraColumn(column, grain, f"extra_{at}", rows.type_of(column) == "VARCHAR"))
            picks[f"extra_{at}"] = rows.original(column)
        query = sql("SELECT $picks FROM ($rows)", picks=[aliased(picks[each], each) for each in picks], rows=rows.query)
        tables[grain] = engine.create(f"{grain}_dimension", query)
    return tables, extras


def _key_columns(roles: Roles) -> Mapping[Grain, str | None]:
    """Give the source's column that each dimension is keyed by."""
    return {"item": roles.item, "customer": roles.customer, "store": roles.store}


def _classify_lookups(
    tables: Sequence[lookups.LookupTable], source_columns: Sequence[str], roles: Roles
) -> tuple[list[DimensionLookup], list[str]]:
    """Give the lookup tables that describe a dimension, and the columns that all the others add to the lines.

    A table describes a dimension if it joins only on that dimension's key, or on columns that were looked up by it.
    """
    known = set(map(fold, source_columns))
    columns_by_grain = {grain: {fold(key or "")} & known for grain, key in _key_columns(roles).items()}
    of_dimensions, line_columns = [], []
    for table in tables:
        joined_on = set(map(fold, table.asked.source_columns)) or known.intersection(map(fold, table.columns))
        its_key = [find(each, table.rows.types) for each in table.asked.columns]  # It only repeats the source's.
        added = [each for each in table.columns if fold(each) not in known and each not in its_key]
        grains = [grain for grain, columns in columns_by_grain.items() if joined_on and joined_on <= columns]
        if grains:
            of_dimensions.append(DimensionLookup(grains[0], table, added))
            columns_by_grain[grains[0]].update(map(fold, added))
        else:
            line_columns += added
        known.update(map(fold, added))
    return of_dimensions, line_columns


def _used_columns(source: Source, roles: Roles) -> set[str]:
    """Give the folded names of all the columns that reading the lines may need."""
    named = [*roles.basket, *roles.label, *roles.keep, roles.item, roles.category, roles.customer, roles.date]
    named += [roles.store, roles.quantity, roles.amount]
    return {*(fold(each) for each in named if each), *user_sql.words(f"{source.where or ''} {roles.amount or ''}")}


def _join_lookups(
    engine: DuckDB, dictionary: Sql, grain: Grain, key_column: str | None, its_lookups: Sequence[DimensionLookup]
) -> Rows:
    """Join lookup tables to a dictionary. Its own columns get their names in brackets, so that none can clash."""
    columns = [aliased(name(each), f"({each})") for each in engine.columns(sql("FROM $table", table=dictionary))]
    if key_column:
        columns.append(aliased(name("value"), key_column))
    query = sql("SELECT $columns FROM $table", columns=columns, table=dictionary)
    rows, tables = Rows(query, engine.columns(query)), [each.table for each in its_lookups]
    return lookups.join(engine, rows, [], tables, Needs(wants_the_rest=True), grain)


def _item_columns(items: Rows, plan: DimensionPlan) -> dict[str, Sql]:
    """Give SQL for an item, its label and its category. The last two come from the lines, or from a lookup table."""
    roles, label, category = plan.roles, name("(tidy_label)"), name("(tidy_category)")
    if roles.label and not plan.line_roles.label:
        label = join_label([(items.original(each), items.type_of(each)) for each in roles.label])
    if roles.category and not plan.line_roles.category:
        category = values.as_key(items.original(roles.category), items.type_of(roles.category))
    return {"item": name("(value)"), "label": label, "category": category}
