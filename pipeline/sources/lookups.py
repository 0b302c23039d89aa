"""`--lookup`: tables of products, stores or customers, joined to the sales before anything else is done with them."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from pipeline import statements, values
from pipeline.engines import Engine
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import InputError
from pipeline.options.fields import join_names
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import RAW, Needs, Rows, check_present, find, is_unnamed
from pipeline.sources.readers.local import LocalReader
from pipeline.sources.source import Lookup, Source
from pipeline.statements import Sql, load, name, sql
from pipeline.text import counted, fold, listed

_CATEGORY_WORDS = ("categ", "aisle", "group", "class", "type", "department")
_LEFT_JOIN = """SELECT * EXCLUDE ("(sales key)", "(lookup key)")
FROM (SELECT *, $key AS "(sales key)" FROM ($rows) AS source) AS sales
LEFT JOIN $lookup ON ("(sales key)" = "(lookup key)")"""
_ANY_MATCH = """SELECT 1 FROM (SELECT $key AS key FROM ($rows) AS source) AS sales
JOIN $lookup ON sales.key = "(lookup key)" LIMIT 1"""


@dataclass(frozen=True)
class LookupTable:
    """A lookup table, copied into the local engine."""

    asked: Lookup
    description: str
    rows: Rows

    @property
    def columns(self) -> list[str]:
        return [each for each in self.rows.columns if not is_unnamed(each)]

    def gives_any(self, columns: Sequence[str]) -> bool:
        """Whether any of these columns is this table's own, and not a key that the sales may have too."""
        keys = self.asked.columns or self.columns[:1]
        return bool({*map(fold, columns)} & {*map(fold, self.columns)} - {*map(fold, keys)})


def load_all(workspace: Workspace, source: Source, needs: Needs) -> list[LookupTable]:
    """Copy each of the source's lookup tables, with types for the columns that the user's SQL mentions."""
    engine, tables = workspace.engine, []
    for at, lookup in enumerate(source.lookups):
        identifiers = [*lookup.columns, *needs.identifiers]
        all_columns = Needs(identifiers=identifiers, captions=needs.captions, wants_the_rest=True, usage=needs.usage)
        try:
            with ExitStack() as stack:
                origin = LocalReader(engine).origin(workspace, lookup.source, all_columns, stack)
                assert origin.rows
                copy = engine.create(f"lookup_{at}", origin.rows.query)
        except InputError as error:
            table = lookup.source.table
            no_file = f"there is no file {table}, so a table was looked for. " if table else ""
            raise InputError(f"--lookup: {no_file}{error}") from error
        engine.drop(RAW)
        check_present([("--lookup", each) for each in lookup.columns], origin.rows.columns, origin.description)
        tables.append(LookupTable(lookup, origin.description, replace(origin.rows, query=sql("FROM $copy", copy=copy))))
    return tables


def category_of(tables: Sequence[LookupTable], item: str, taken: Sequence[str]) -> str | None:
    """Find the items' category: the column of their tables that is named most like one, or the only unused column."""
    unused = [
        column
        for table in tables
        if fold(item) in map(fold, [*table.columns, *table.asked.source_columns])
        for column in table.columns
        if fold(column) not in map(fold, [item, *table.asked.columns, *taken])
    ]
    by_name = (column for word in _CATEGORY_WORDS for column in unused if word in fold(column))
    return next(by_name, unused[0] if len(unused) == 1 else None)


def checksum(engine: DuckDB, tables: Sequence[LookupTable]) -> str:
    return str([(table.rows.types, table.rows.checksum(engine)) for table in tables])


def needs_before_join(needs: Needs, tables: Sequence[LookupTable]) -> Needs:
    """Say what the source itself must give: not the lookup tables' columns, but any that could join them."""
    lookup_columns = [column for table in tables for column in table.columns]
    keys = [column for table in tables for column in table.asked.source_columns]
    named = [(option, each) for option, each in needs.named if fold(each) not in map(fold, lookup_columns)]
    if_present = [*needs.if_present, *lookup_columns, *keys]
    return replace(needs, named=named, if_present=if_present, identifiers=[*needs.identifiers, *keys])


def used_columns(tables: Sequence[LookupTable], source_columns: Iterable[str], needs: Needs) -> list[list[str]]:
    """For each table, list the columns that the command, the user's SQL or a later table's key takes from it.

    No table gives a column that the source is known to have, or that an earlier table has.
    """
    taken, used = set(map(fold, source_columns)), []
    takes_all = needs.usage.selects_all or needs.wants_the_rest or needs.is_ragged
    for at, table in enumerate(tables):
        later_keys = [column for each in tables[at + 1 :] for column in each.asked.source_columns or each.columns]
        needed = {*needs.wanted, *map(fold, later_keys)}
        taken.update(map(fold, table.asked.source_columns))
        used.append([each for each in table.columns if fold(each) not in taken and (takes_all or fold(each) in needed)])
        taken.update(map(fold, table.columns))
    return used


def join(
    engine: Engine, rows: Rows, every: Sequence[str], tables: Sequence[LookupTable], needs: Needs, noun: str = "line"
) -> Rows:
    """Add the lookup tables' used columns to the rows. A table that has none is checked, and not joined.

    `every` are the source's columns, loaded or not, and `noun` is what a message calls a row.
    """
    mentioned = {*map(fold, needs.columns), *needs.usage.mentioned}
    used = used_columns(tables, rows.columns, needs)
    for at, (table, added) in enumerate(zip(tables, used, strict=True)):
        source_key, lookup_key = _join_columns(rows, every, table)
        ambiguous = mentioned.intersection(map(fold, rows.types)).difference(map(fold, lookup_key))
        if shadowed := [each for each in table.columns if fold(each) in ambiguous]:
            engine.progress.notice(
                f"The sales and {table.description} both have {listed(shadowed)}. The sales' is used."
            )
        pairs = [_comparable(rows, left, table.rows, right) for left, right in zip(source_key, lookup_key, strict=True)]
        left_key, right_key = (_single_key(side) for side in zip(*pairs, strict=True))
        originals = {each: alias for each, alias in table.rows.originals.items() if each in added}
        keyed = _store_by_key(engine.local, f"keyed_{at}", table, right_key, [*added, *originals.values()])
        sides = {"rows": rows.query, "key": left_key, "lookup": keyed}
        # Of a table that is not used, one match is enough, and far quicker to find than a count of them all.
        if added or not engine.rows(sql(_ANY_MATCH, **sides)):
            _check_matches(engine, load("sources/unmatched_lines", **sides), table.description, source_key, noun)
        if added:
            types = rows.types | {each: table.rows.types[each] for each in added}
            rows = Rows(sql(_LEFT_JOIN, **sides), types, rows.originals | originals, rows.slow_columns)
    return rows


def _join_columns(rows: Rows, every: Sequence[str], table: LookupTable) -> tuple[list[str], list[str]]:
    """Find the columns to join on: the source's, and the lookup table's."""
    columns, lookup = list(dict.fromkeys([*every, *rows.columns])), table.asked
    if lookup.columns:
        check_present([("--lookup", each) for each in lookup.source_columns], columns, "the source")
        source_key = [find(each, rows.types) for each in lookup.source_columns]
        return source_key, [find(each, table.rows.types) for each in lookup.columns]
    shared = [each for each in table.columns if fold(each) in map(fold, rows.columns)]
    if len(shared) != 1:
        problem = f"the columns {listed(shared)}" if shared else "no column"
        example = shared[0] if shared else f"{next(iter(table.columns), 'id')}=SOURCE_COLUMN"
        several = f", or several, as in TABLE:{join_names(shared[:2])}" if shared else ""
        raise InputError(
            f"--lookup: {table.description} shares {problem} with the source. Name the one to join on, as in "
            f"TABLE:{example}{several}. The source has: {listed(columns)}."
        )
    return [find(shared[0], rows.types)], shared


def _comparable(rows: Rows, source_column: str, lookup: Rows, lookup_column: str) -> tuple[Sql, Sql]:
    """Give expressions that compare two columns as text. Against whole numbers, only the small table is converted."""
    text = values.as_key(lookup.original(lookup_column), lookup.type_of(lookup_column))
    if (kind := rows.type_of(source_column)) not in ("SMALLINT", "INTEGER", "BIGINT"):
        return values.as_key(rows.original(source_column), kind), text
    number = "CASE WHEN CAST(TRY_CAST($text AS BIGINT) AS VARCHAR) = $text THEN TRY_CAST($text AS BIGINT) END"
    return name(source_column), sql(number, text=text)


def _single_key(columns: Sequence[Sql]) -> Sql:
    """Combine a key's columns into one text, which is null if any of them is. No two keys give the same text."""
    if len(columns) == 1:
        return columns[0]
    escaped = "replace(replace(CAST($x AS VARCHAR), '^', '^^'), ',', '^,')"
    return statements.joined(" || ', ' || ", (sql(escaped, x=each) for each in columns))


def _store_by_key(engine: DuckDB, table_name: str, table: LookupTable, key: Sql, columns: Sequence[str]) -> Sql:
    """Store a lookup table's key and these of its columns, and refuse a key that is repeated."""
    picks = [sql('$key AS "(lookup key)"', key=key), *map(name, columns)]
    keyed = engine.create(table_name, sql("SELECT $picks FROM ($rows)", picks=picks, rows=table.rows.query))
    for value, times in engine.rows(load("sources/repeated_key", lookup=keyed)):
        raise InputError(
            f"--lookup: {table.description} has {value!r} on {times:,} rows, so a line would be counted as many "
            "times. Give each key one row."
        )
    return working(keyed)


def _check_matches(engine: Engine, query: Sql, table: str, source_key: Sequence[str], noun: str) -> None:
    lines, unmatched, example = engine.row(query)
    key, such_as = " and ".join(source_key), f", such as {example!r}" if example else ""
    if lines and unmatched == lines:
        raise InputError(f"--lookup: {table} has none of the values of {key}{such_as}. Check the column to join on.")
    if unmatched:
        rows = counted(unmatched, noun)
        finding = f"{rows} had no {key} that {table} knows" if noun == "line" else f"{table} lacks {rows}"
        engine.progress.notice(f"{finding}{such_as}. Its columns are empty there.")
