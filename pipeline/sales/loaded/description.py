"""What the loaded sales are: their columns, their roles, and where they came from."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, NamedTuple

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.results.catalog import Catalog
from pipeline.results.database import key
from pipeline.sales.schema import LOAD, STORE
from pipeline.statements import sql
from pipeline.text import listed

# A column has a value for each line, for each piece of a basket, or for each item, customer or store.
Level = Literal["line", "piece", "item", "customer", "store"]


class Extra(NamedTuple):
    """A column of --keep, or of a lookup table."""

    name: str
    level: Level
    stored_as: str
    # Whether it was written as text, and so may hold numbers or dates.
    is_text: bool


@dataclass(frozen=True)
class Description:
    """Later releases must be able to read this, since the source may be gone. Give a new field a default."""

    # For each role that the sales have, what the source calls its columns. An amount may be SQL.
    roles: Mapping[str, Sequence[str]]
    extras: Sequence[Extra]
    # For each kept column of text, the ways in which its cells are written, as `numbers.Spelling` names them.
    styles: Mapping[str, Sequence[str]]
    # Every column of the source and of its lookup tables, loaded or not.
    source_columns: Sequence[str]
    # Whether any refund's amount is not as the source wrote it.
    has_new_signs: bool
    # The options of the load, to repeat it with, and those that could not be stored, such as a frame.
    options: Mapping[str, Any]
    forgotten: Sequence[str]
    # In which the lines were given their days.
    timezone: str
    # With --window, the first day that was loaded.
    first_day: str | None
    # How many are stored: lines, baskets that hold something that is no return, and lines that are returns.
    lines: int
    baskets: int
    returns: int
    # Returns that were taken out before a --query.
    returns_left_out: int
    # A checksum of the lookup tables that describe items, customers and stores.
    lookups: str
    # The run_id of the last load, and of the last that changed anything.
    load_id: int
    changed_by: int

    def as_json(self) -> str:
        return json.dumps(vars(self))


@dataclass(frozen=True)
class Loaded:
    description: Description
    # The schema that holds them.
    catalog: Catalog


def own(engine: DuckDB, catalog: Catalog) -> Description | None:
    """Of the sales that were loaded under the catalog's own name."""
    if not catalog.has(LOAD.description.name):
        return None
    for (text,) in engine.rows(sql("FROM $table", table=catalog[LOAD.description.name]), is_shown=False):
        found = Description(**json.loads(text))
        return replace(found, extras=[Extra(*each) for each in found.extras])
    return None


def find(engine: DuckDB, catalog: Catalog) -> Loaded:
    """The sales that were loaded under the analysis's name, or else under the default one, or else the only ones."""
    schemas = {at[0]: entry.schema for at, entry in catalog.entries.items() if at[1] == LOAD.description.name}
    chosen = [schemas[each] for each in (key(catalog.schema, "")[0], "main") if each in schemas][:1]
    if len(chosen := chosen or sorted(schemas.values())) > 1:
        raise InputError(f"Sales are loaded under several names: {listed(chosen)}. Give one of those as --name.")
    catalog = replace(catalog, schema=chosen[0], replaced=set()) if chosen else catalog
    if not (description := own(engine, catalog)):
        raise InputError(
            "Name a source: a file, a folder or a glob, or a --table or --query in the --db database. "
            "Or run `basketry load` first, with the same --db."
        )
    facts = [getattr(LOAD, f"{each}_facts") for each in ("customer", "store") if each in description.roles]
    if not all(catalog.has(each.name) for each in (STORE.memo, STORE.pieces, LOAD.item_facts, *facts)):
        raise InputError("Some tables of the loaded sales have been deleted. Run `basketry load` again.")
    return Loaded(description, catalog)
