"""`--lookup`: tables of products, stores or customers, joined to the sales before anything else is done with them."""

from collections.abc import Iterable, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace

from pipeline import statements, values
from pipeline.engines import Engine
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import InputError
from pipeline.options.fields import written_names
from pipeline.results.workspace import Workspace
from pipeline.sources.columns import RAW, Needs, Rows, Usage, check_present, find, is_unnamed
from pipeline.sources.readers.local import LocalReader
from pipeline.sources.source import Lookup, Source
from pipeline.statements import Sql, cast, load, name, sql
from pipeline.text import counted, fold, listed

_CATEGORIES = ("categ", "aisle", "group", "class", "type", "department")


@dataclass(frozen=True)
class Loaded:
    asked: Lookup
    description: str
    rows: Rows

    @property
    def columns(self) -> list[str]:
        return [each for each in self.rows.columns if not is_unnamed(each)]


def load_all(workspace: Workspace, source: Source, needs: Needs, use: Usage) -> list[Loaded]:
    """A copy of each, with types for the columns that the user's SQL mentions."""
    engine, loaded = workspace.engine, []
    for at, asked in enumerate(source.lookups):
        keys = asked.columns
        own = Needs(identifiers=[*keys, *needs.identifiers], captions=needs.captions, wants_the_rest=True)
        try:
            with ExitStack() as stack:
                found = LocalReader(engine).origin(workspace, asked.source, own, use, stack)
                assert found.rows
                table = engine.create(f"lookup_{at}", found.rows.query)
        except InputError as error:
            neither = f"there is no file {asked.source.table}, so a table was looked for. " * bool(asked.source.table)
            raise InputError(f"--lookup: {neither}{error}") from error
        engine.drop(RAW)
        check_present([("--lookup", each) for each in keys], found.rows.columns, found.description)
        loaded.append(Loaded(asked, found.description, replace(found.rows, query=sql("FROM $table", table=table))))
    return loaded


def category_of(loaded: Sequence[Loaded], item: str, taken: Sequence[str]) -> str | None:
    """The column of a table of items that is called most like a category, or else its only spare one."""
    spare = [
        column
        for each in loaded
        if fold(item) in map(fold, [*each.columns, *each.asked.source_columns])
        for column in each.columns
        if fold(column) not in map(fold, [item, *each.asked.columns, *taken])
    ]
    named = (column for word in _CATEGORIES for column in spare if word in fold(column))
    return next(named, spare[0] if len(spare) == 1 else None)


def checksum(engine: DuckDB, loaded: Sequence[Loaded]) -> str:
    query = "SELECT count(*), sum(hash(hash($columns))) FROM ($rows)"
    sums = [engine.row(sql(query, columns=list(map(name, each.rows.types)), rows=each.rows.query)) for each in loaded]
    return str([(each.rows.types, total) for each, total in zip(loaded, sums, strict=True)])


def of_the_source(needs: Needs, loaded: Sequence[Loaded]) -> Needs:
    """What the sales themselves must give: not the lookups' columns, but any that could join them."""
    offered = [column for each in loaded for column in each.columns]
    keys = [column for each in loaded for column in each.asked.source_columns]
    named = [(option, each) for option, each in needs.named if fold(each) not in map(fold, offered)]
    return replace(
        needs, named=named, if_present=[*needs.if_present, *offered, *keys], identifiers=[*needs.identifiers, *keys]
    )


def joined(
    engine: Engine,
    rows: Rows,
    every: Sequence[str],
    loaded: Sequence[Loaded],
    needs: Needs,
    use: Usage,
    noun: str = "line",
) -> Rows:
    """The rows, with the lookups' columns. Where both have a column, the rows' own is meant.

    `every` are the source's columns, loaded or not, and `noun` is what a message calls a row.
    """
    for at, lookup in enumerate(loaded):
        rows = _join(engine, rows, _keyed(engine, rows, every, lookup, lookup.columns, at, needs, use), noun)
    return rows


def joined_where_used(
    engine: Engine, rows: Rows, every: Sequence[str], loaded: Sequence[Loaded], needs: Needs, use: Usage
) -> Rows:
    """The rows, with only the lookups' columns that are used. A lookup that has none is checked, and not joined."""
    for at, (lookup, columns) in enumerate(zip(loaded, used_columns(loaded, rows.columns, needs, use), strict=True)):
        keyed = _keyed(engine, rows, every, lookup, columns, at, needs, use)
        if columns:
            rows = _join(engine, rows, keyed, "line")
        elif not engine.rows(load("sources/matched_line", rows=rows.query, key=keyed.source_key, lookup=keyed.table)):
            _check_matches(engine, rows, keyed, "line")
    return rows


def used_columns(loaded: Sequence[Loaded], held: Iterable[str], needs: Needs, use: Usage) -> list[list[str]]:
    """For each lookup, the columns that it gives to the command, to the user's SQL or to a later lookup's key.

    `held` are columns that the source is known to have, and that no lookup therefore gives.
    """
    taken, found = set(map(fold, held)), []
    takes_all = use.selects_all or needs.wants_the_rest or needs.is_ragged
    for at, lookup in enumerate(loaded):
        later_keys = [column for each in loaded[at + 1 :] for column in each.asked.source_columns or each.columns]
        wanted = {*needs.wanted, *use.mentioned, *map(fold, later_keys)}
        taken.update(map(fold, lookup.asked.source_columns))
        found.append(
            [each for each in lookup.columns if fold(each) not in taken and (takes_all or fold(each) in wanted)]
        )
        taken.update(map(fold, lookup.columns))
    return found


@dataclass(frozen=True)
class _Keyed:
    """A lookup that is ready to join, with one row for each key."""

    description: str
    table: Sql
    # The source's side of the join: its expression, and its columns as a message names them.
    source_key: Sql
    source_columns: str
    # The columns that the join adds, as `Rows` describes them.
    types: dict[str, str]
    as_typed: dict[str, str]


def _keyed(
    engine: Engine,
    rows: Rows,
    every: Sequence[str],
    lookup: Loaded,
    columns: Sequence[str],
    at: int,
    needs: Needs,
    use: Usage,
) -> _Keyed:
    """Store the lookup's key with those of `columns` that the rows lack, and refuse a key that is repeated."""
    own, theirs = _keys(rows, every, lookup)
    held = set(map(fold, rows.types))
    used = {*map(fold, needs.columns), *use.mentioned} - set(map(fold, theirs))
    if shadowed := [each for each in lookup.columns if fold(each) in held & used]:
        engine.progress.notice(f"The sales and {lookup.description} both have {listed(shadowed)}. The sales' is used.")
    added = {each: lookup.rows.types[each] for each in columns if fold(each) not in held}
    as_typed = {each: alias for each, alias in lookup.rows.as_typed.items() if each in added}
    pairs = [_comparable(rows, mine, lookup.rows, other) for mine, other in zip(own, theirs, strict=True)]
    left, right = (_as_one(side) for side in zip(*pairs, strict=True))
    picks = [sql('$key AS "(lookup key)"', key=right), *map(name, [*added, *as_typed.values()])]
    table = engine.local.create(f"keyed_{at}", sql("SELECT $picks FROM ($rows)", picks=picks, rows=lookup.rows.query))
    for value, times in engine.local.rows(load("sources/repeated_key", lookup=table)):
        raise InputError(
            f"--lookup: {lookup.description} has {value!r} on {times:,} rows, so a line would be counted as many "
            "times. Give each key one row."
        )
    return _Keyed(lookup.description, table, left, " and ".join(own), added, as_typed)


def _join(engine: Engine, rows: Rows, keyed: _Keyed, noun: str) -> Rows:
    _check_matches(engine, rows, keyed, noun)
    query = load("sources/looked_up", rows=rows.query, key=keyed.source_key, lookup=working(keyed.table))
    return Rows(query, rows.types | keyed.types, rows.as_typed | keyed.as_typed)


def _keys(rows: Rows, every: Sequence[str], lookup: Loaded) -> tuple[list[str], list[str]]:
    """The columns to join on: the source's, and the lookup's."""
    columns, asked = list(dict.fromkeys([*every, *rows.columns])), lookup.asked
    if asked.columns:
        check_present([("--lookup", each) for each in asked.source_columns], columns, "the source")
        own = [find(each, rows.types) for each in asked.source_columns]
        return own, [find(each, lookup.rows.types) for each in asked.columns]
    shared = [each for each in lookup.columns if fold(each) in map(fold, rows.columns)]
    if len(shared) != 1:
        problem = f"the columns {listed(shared)}" if shared else "no column"
        example = shared[0] if shared else f"{next(iter(lookup.columns), 'id')}=SOURCE_COLUMN"
        several = f", or several, as in TABLE:{written_names(shared[:2])}" if shared else ""
        raise InputError(
            f"--lookup: {lookup.description} shares {problem} with the source. Name the one to join on, as in "
            f"TABLE:{example}{several}. The source has: {listed(columns)}."
        )
    return [find(shared[0], rows.types)], shared


def _comparable(rows: Rows, own: str, lookup: Rows, theirs: str) -> tuple[Sql, Sql]:
    """Keys match as text. Where the sales have whole numbers, it is the small table's that are converted."""
    left, right = (
        values.as_key(each.typed_as(key), each.type_of(key)) for each, key in ((rows, own), (lookup, theirs))
    )
    if rows.type_of(own) not in ("SMALLINT", "INTEGER", "BIGINT"):
        return left, right
    number = sql("TRY_CAST($text AS BIGINT)", text=right)
    return name(own), sql(
        "CASE WHEN $spelt = $text THEN $number END", spelt=cast(number, "VARCHAR"), text=right, number=number
    )


def _as_one(parts: Sequence[Sql]) -> Sql:
    """A key of several columns as one text, which is null if any of them is. No two keys give the same text."""
    if len(parts) == 1:
        return parts[0]
    template = "replace(replace(CAST($part AS VARCHAR), '^', '^^'), ',', '^,')"
    return statements.joined(" || ', ' || ", (sql(template, part=each) for each in parts))


def _check_matches(engine: Engine, rows: Rows, keyed: _Keyed, noun: str) -> None:
    """Refuse a lookup that knows none of the rows' keys, and say so if it lacks some."""
    description, column = keyed.description, keyed.source_columns
    query = load("sources/unmatched_lines", rows=rows.query, key=keyed.source_key, lookup=keyed.table)
    lines, unmatched, example = engine.row(query)
    such = f", such as {example!r}" if example else ""
    if lines and unmatched == lines:
        raise InputError(
            f"--lookup: {description} has none of the values of {column}{such}. Check the column to join on."
        )
    if unmatched and noun == "line":
        engine.progress.notice(
            f"{counted(unmatched, noun)} had no {column} that {description} knows{such}. Its columns are empty there."
        )
    elif unmatched:
        engine.progress.notice(f"{description} lacks {counted(unmatched, noun)}{such}. Its columns are empty there.")
