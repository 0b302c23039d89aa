"""Describes the loaded sales, with their roles, columns and origin, and finds that description in a database."""

import json
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.results.catalog import Catalog
from pipeline.results.database import fold_case
from pipeline.sales.schema import DIMENSIONS, LOAD, STORE
from pipeline.statements import sql
from pipeline.text import fold, listed

Grain = Literal["line", "piece", "item", "customer", "store"]
UNREADABLE = "The loaded sales are in a form that this version cannot read. Run `basketry load` again, with its source."


class ExtraColumn(NamedTuple):
    """A column of `--keep`, or of a lookup table."""

    name: str
    grain: Grain
    # Its name in the pieces, or in its dimension table.
    stored_as: str
    # Whether it was written as text, and so may hold numbers or dates.
    is_text: bool


@dataclass(frozen=True)
class LoadDescription:
    """All that other commands, and the next load, need to know of the loaded sales.

    Later releases must be able to read this, since the source may be gone. Give a new field a default.
    """

    # For each role that the sales have, what the source calls its columns. An amount may be SQL.
    roles: Mapping[str, Sequence[str]]
    extras: Sequence[ExtraColumn]
    # By name, for each extra column of text, the ways in which its cells are written: see `number_styles.py`.
    styles: Mapping[str, Sequence[str]]
    # Every column of the source and of its lookup tables, loaded or not.
    source_columns: Sequence[str]
    # Whether the load gave any refund a minus sign that it lacked in the source.
    has_new_signs: bool
    # The options to repeat the load with, and the names of those that could not be stored, such as a frame.
    options: Mapping[str, Any]
    unsaved_options: Sequence[str]
    # The folder that the source's paths start from, if they had to stay relative.
    folder: str | None
    # The time zone in which the lines were given their days.
    timezone: str
    # With --window, the first day that was loaded.
    first_day: str | None
    # How many are stored: lines, baskets that hold something that is no return, and lines that are returns.
    lines: int
    baskets: int
    returns: int
    # How many returns were dropped before a --query.
    returns_left_out: int
    # A checksum of the lookup tables that the dimensions were made from.
    lookups: str
    # The run_id of the last load, and of the last that changed anything.
    load_id: int
    changed_by: int

    @property
    def all_options(self) -> dict[str, Any]:
        """The options, with the category that the load may have taken from a lookup table."""
        return dict(self.options) | ({"category": self.roles["category"][0]} if "category" in self.roles else {})

    def role_is(self, role: str, columns: Iterable[str]) -> bool:
        """Say whether the sales have this role, and took it from just these columns of the source."""
        return role in self.roles and list(map(fold, self.roles[role])) == list(map(fold, columns))


@dataclass(frozen=True)
class StoredSales:
    """One set of loaded sales in a database."""

    description: LoadDescription
    # The schema that holds their tables.
    catalog: Catalog


def read_description(engine: DuckDB, catalog: Catalog, *, refuses_unreadable: bool = False) -> LoadDescription | None:
    """Read the description of the sales that were loaded under the catalog's own name, if there is a readable one."""
    query = sql("FROM $table", table=catalog[LOAD.description.name])
    if not (catalog.has(LOAD.description.name) and (rows := engine.rows(query, is_shown=False))):
        return None
    with suppress(TypeError, ValueError):
        sales = LoadDescription(**json.loads(rows[0][0]))
        return replace(sales, extras=[ExtraColumn(*each) for each in sales.extras])
    if refuses_unreadable:
        raise InputError(UNREADABLE)
    return None


def find_sales(engine: DuckDB, catalog: Catalog) -> StoredSales:
    """Find the sales that were loaded under the analysis's name, or else under `main`, or else the only ones."""
    entries = catalog.entries.items()
    schemas = {folded: entry.schema for (folded, table), entry in entries if table == LOAD.description.name}
    preferred = [schemas[each] for each in (fold_case(catalog.schema), "main") if each in schemas]
    candidates = preferred[:1] or sorted(schemas.values())
    if len(candidates) > 1:
        raise InputError(f"Sales are loaded under several names: {listed(candidates)}. Give one of those as --name.")
    if candidates:
        catalog = replace(catalog, schema=candidates[0], replaced=set())
    if not (sales := read_description(engine, catalog, refuses_unreadable=True)):
        raise InputError(
            "Name a source: a file, a folder or a glob, or a --table or --query in the --db database. "
            "Or run `basketry load` first, with the same --db."
        )
    dimensions = [table for grain, table in DIMENSIONS.items() if grain == "item" or grain in sales.roles]
    if not all(catalog.has(each.name) for each in (STORE.memo, STORE.pieces, *dimensions)):
        raise InputError("Some tables of the loaded sales have been deleted. Run `basketry load` again.")
    return StoredSales(sales, catalog)
