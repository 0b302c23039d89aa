"""What lookup tables say of the loaded items, customers and stores.

Those columns are stored once for each item, customer or store, and not on every line. So when such a table changes,
no line has to be read again. Any other lookup table is joined to the lines as they are read.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace

from pipeline import values
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.results.workspace import Workspace
from pipeline.sales.lines import as_label
from pipeline.sales.loaded.description import Extra, Level
from pipeline.sales.roles import Roles
from pipeline.sales.stored.update import Update
from pipeline.sources import lookups
from pipeline.sources.columns import Needs, Rows, Usage, find
from pipeline.sources.conditions import user_sql
from pipeline.sources.reader import columns_of
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, name, sql
from pipeline.text import fold

_LEVELS: tuple[Level, ...] = ("item", "customer", "store")


@dataclass(frozen=True)
class Plan:
    # All that the loaded sales will have.
    roles: Roles
    # The source, with its lookup tables only if the lines depend on any, and the roles to read from it. Those lack a
    # label or a category that will come from a table of items.
    source: Source
    read: Roles
    # The tables that describe each level, and the columns that they add to it.
    tables: Mapping[Level, Sequence[lookups.Loaded]]
    columns: Mapping[Level, Sequence[str]]


@dataclass(frozen=True)
class Facts:
    # For each level that the sales have, a table with `code`. Items have `item`, `label` and `category`, and the
    # others `value`.
    tables: Mapping[Level, WorkingTable]
    extras: Sequence[Extra]


def planned(workspace: Workspace, source: Source, roles: Roles, *, finds_category: bool) -> Plan:
    tables: dict[Level, list[lookups.Loaded]] = {level: [] for level in _LEVELS}
    columns: dict[Level, list[str]] = {level: [] for level in _LEVELS}
    if not source.lookups:
        return Plan(roles, source, roles, tables, columns)
    needs = Needs(identifiers=[*filter(None, (roles.item, roles.customer, roles.store))])
    loaded = lookups.load_all(workspace, source, needs, Usage())
    if finds_category and roles.item and roles.layout == "long":
        roles = replace(roles, category=lookups.category_of(loaded, roles.item, roles.label))
    known, per_line = set(map(fold, columns_of(workspace, source))), list[str]()
    keys = {level: {fold(getattr(roles, level) or "")} & known for level in _LEVELS}
    for each in loaded:
        on = set(map(fold, each.asked.source_columns)) or known.intersection(map(fold, each.columns))
        added = [column for column in each.columns if fold(column) not in known and column not in _own_key(each)]
        if level := next((level for level in _LEVELS if on and on <= keys[level]), None):
            tables[level].append(each)
            columns[level] += added
            keys[level].update(map(fold, added))
        else:
            per_line += added
        known.update(map(fold, added))
    looked_up = {fold(each) for level in _LEVELS for each in columns[level]}
    # What a --query does not select is gone, and what it does is there for --keep.
    keep = [each for each in roles.keep if fold(each) not in looked_up] + ([] if source.query else per_line)
    read = replace(roles, keep=list({fold(each): each for each in keep}.values()))
    if set(map(fold, roles.label)) <= set(map(fold, columns["item"])):
        read = replace(read, label=())
    if fold(roles.category or "") in map(fold, columns["item"]):
        read = replace(read, category=None)
    is_described = sum(map(len, tables.values())) == len(loaded)
    if is_described and not source.query and looked_up.isdisjoint(_mentioned(source, read)):
        return Plan(roles, replace(source, lookups=()), read, tables, columns)
    copies = {
        level: [_copied(workspace.engine, f"{level}_table_{at}", it) for at, it in enumerate(tables[level])]
        for level in _LEVELS
    }
    return Plan(roles, source, read, copies, columns)


def of_update(engine: DuckDB, update: Update, plan: Plan) -> Facts:
    items = "SELECT spelling AS code, item AS value, tidy_label, tidy_category FROM $spellings WHERE lines > 0"
    coded: dict[str, Sql] = {"item": engine.create("coded_items", sql(items, spellings=update.pieces.spellings))}
    coded |= update.dictionaries
    tables, extras = {}, []
    for level in (each for each in _LEVELS if each in coded):
        rows = _joined(engine, coded[level], level, getattr(plan.roles, level), plan)
        picks = {"code": name("(code)"), "value": name("(value)")}
        if level == "item":
            picks = {"code": name("(code)"), "item": name("(value)"), **_captions(rows, plan)}
        for at, each in enumerate(plan.columns[level]):
            extras.append(Extra(each, level, f"fact_{at}", rows.type_of(each) == "VARCHAR"))
            picks[f"fact_{at}"] = rows.typed_as(each)
        query = sql("SELECT $picks FROM ($rows)", picks=[aliased(picks[each], each) for each in picks], rows=rows.query)
        tables[level] = engine.create(f"{level}_facts", query)
    return Facts(tables, extras)


def checksum(engine: DuckDB, plan: Plan) -> str:
    return lookups.checksum(engine, [each for level in _LEVELS for each in plan.tables[level]])


def _copied(engine: DuckDB, called: str, table: lookups.Loaded) -> lookups.Loaded:
    """Reading the source loads the lookup tables again, under the same names and with other types."""
    copy = engine.create(called, table.rows.query)
    return replace(table, rows=replace(table.rows, query=sql("FROM $copy", copy=copy)))


def _own_key(table: lookups.Loaded) -> list[str]:
    """The columns that it is joined on only repeat the source's."""
    return [find(each, table.rows.types) for each in table.asked.columns]


def _mentioned(source: Source, roles: Roles) -> set[str]:
    """The columns that reading the lines may need."""
    named = [*roles.basket, *roles.label, *roles.keep, roles.item, roles.category, roles.customer, roles.date]
    named += [roles.store, roles.quantity, roles.amount]
    return {*(fold(each) for each in named if each), *user_sql.words(f"{source.where or ''} {roles.amount or ''}")}


def _joined(engine: DuckDB, coded: Sql, level: Level, called: str | None, plan: Plan) -> Rows:
    """The level's rows, with its lookup tables' columns. Its own are in brackets, so that those cannot clash."""
    own = [aliased(name(each), f"({each})") for each in engine.columns(sql("FROM $coded", coded=coded))]
    key = [aliased(name("value"), called)] if called else []
    query = sql("SELECT $columns FROM $coded", columns=[*own, *key], coded=coded)
    rows = Rows(query, engine.columns(query))
    return lookups.joined(engine, rows, [], plan.tables[level], Needs(wants_the_rest=True), Usage(), level)


def _captions(items: Rows, plan: Plan) -> dict[str, Sql]:
    roles, label, category = plan.roles, name("(tidy_label)"), name("(tidy_category)")
    if roles.label and not plan.read.label:
        label = as_label([(items.typed_as(each), items.type_of(each)) for each in roles.label])
    if roles.category and not plan.read.category:
        category = values.as_key(items.typed_as(roles.category), items.type_of(roles.category))
    return {"label": label, "category": category}
