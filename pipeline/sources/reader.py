"""Reads any source into a checked table: joins its lookup tables, runs `--query`, and then applies `--where`."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, nullcontext, suppress
from dataclasses import replace

from pipeline.engines import Engine
from pipeline.engines.failures import blame_input
from pipeline.engines.spark import Spark
from pipeline.errors import InputError, StatementError
from pipeline.results.workspace import Workspace
from pipeline.sources import filling, lookups, queries
from pipeline.sources.checks import lines, overlaps, totals
from pipeline.sources.columns import FILE, INPUT, RAW, Needs, SourceTable, Usage, check_present
from pipeline.sources.conditions import user_sql
from pipeline.sources.delivery import Delivery
from pipeline.sources.origins import Origin
from pipeline.sources.readers import Reader, Selection
from pipeline.sources.readers.local import LocalReader
from pipeline.sources.source import Source
from pipeline.statements import aliased, name, sql
from pipeline.text import fold, listed, suggestion


@contextmanager
def read(workspace: Workspace, source: Source, needs: Needs, engine: Engine | None = None) -> Iterator[SourceTable]:
    """Read the needed columns of the rows that the source selects, and refuse a source that has none.

    The table is on the given engine, or else on the workspace's own.
    """
    engine = engine or workspace.engine
    reader, named = reader_for(engine), [*needs.named, *(("--fill", each) for each in source.fill)]
    needs = replace(needs, named=named, usage=_column_usage(source, needs))
    with ExitStack() as stack:
        with workspace.progress.step("read") as step:
            origin = _origin(reader, workspace, source, needs, stack)
            step.detail = origin.description
            stack.enter_context(_blaming_files(engine, origin))
            if origin.rows and not origin.query:
                check_present(needs.named, dict.fromkeys([*origin.every, *origin.rows.columns]), origin.description)
            table = _select_and_check(reader, origin, source, needs)
        yield table
    engine.drop(INPUT, RAW)


def columns_of(workspace: Workspace, source: Source) -> Sequence[str]:
    """List the source's own columns, before any lookup. Of many files, the first is enough if it can be read alone."""
    source = replace(source, query=source.query if source.postgres else None, where=None, lookups=(), delivery=None)
    # A frame may be a stream, whose rows can be taken only once.
    reader, needs = reader_for(workspace.engine), Needs(first_rows=1 if source.frame is None else 0)
    if source.paths and not source.table:
        first_file = replace(source, delivery=Delivery(lambda stamps: set(sorted(stamps)[:1]), date=None))
        with suppress(InputError), ExitStack() as stack:
            return reader.origin(workspace, first_file, needs, stack).every
    with ExitStack() as stack:
        return reader.origin(workspace, source, needs, stack).every


def first_rows_of(workspace: Workspace, source: Source, needs: Needs) -> SourceTable:
    """Copy the source's first rows, after its lookups and its query, with no `--where` and none of the checks."""
    engine, source = workspace.engine, replace(source, where=None)
    needs = replace(needs, usage=_column_usage(source, needs))
    with ExitStack() as stack:
        origin = _origin(reader_for(engine), workspace, source, needs, stack)
        stack.enter_context(_blaming_files(engine, origin))
        stack.enter_context(engine.setting("search_path", origin.search_path))
        rows = queries.run(engine, origin, source, needs, []).rows
        check_present(needs.named, rows.columns, origin.description)
        picks = [aliased(rows.original(each), each) for each in rows.columns]
        query = sql("SELECT $picks FROM ($rows) LIMIT $most", picks=picks, rows=rows.query, most=needs.first_rows)
        with blame_input("--query") if origin.query else nullcontext():
            table = engine.create("first_rows", query)
    engine.drop(RAW)
    types = {each: rows.type_of(each) for each in rows.columns}
    return SourceTable(table, types, every=rows.columns, looked_up=origin.looked_up)


def reader_for(engine: Engine) -> Reader:
    """Pick the engine's reader. Nothing else in `sources/` asks which engine it has."""
    if isinstance(engine, Spark):
        from pipeline.sources.readers.spark import SparkReader  # It loads sqlglot.

        return SparkReader(engine)
    return LocalReader(engine.local)


def _column_usage(source: Source, needs: Needs) -> Usage:
    """Check the user's SQL, and see what it does with each column. A server checks its own query."""
    query = None if source.postgres else source.query
    if query:
        user_sql.query(query)
    if source.where:
        user_sql.expression("--where", source.where)
    # Until the columns are known, a text such as `Net-Sales` could be SQL or a column's name.
    texts = [text for _, text in needs.derived.values()]
    numbers = [*filter(user_sql.is_expression, texts), *(name(text.strip()) for text in texts)]
    return user_sql.column_usage([text for text in (query, source.where) if text], numbers)


def _origin(reader: Reader, workspace: Workspace, source: Source, needs: Needs, stack: ExitStack) -> Origin:
    """Load the source's rows, and join its lookup tables to them."""
    if not source.lookups:
        return reader.origin(workspace, source, needs, stack)
    tables = lookups.load_all(workspace, source, needs)
    if source.delivery:
        source.delivery.lookups = _checksum_of_used_lookups(workspace, source, tables, needs)
    lookup_columns = [column for table in tables for column in table.columns]
    # A server cannot apply a condition on columns that it lacks, so that waits until after the join.
    is_deferred = source.postgres and not user_sql.words(source.where or "").isdisjoint(map(fold, lookup_columns))
    before_join = replace(source, where=None) if is_deferred else source
    origin = reader.origin(workspace, before_join, lookups.needs_before_join(needs, tables), stack)
    if not origin.rows:
        raise InputError(
            "--lookup cannot join a --query of a DuckDB file. Join the table in that query, or use --table."
        )
    with _blaming_files(reader.engine, origin):
        rows = lookups.join(reader.engine, origin.rows, origin.every, tables, needs)
    return replace(
        origin,
        rows=rows,
        where=source.where if is_deferred else origin.where,
        every=list(dict.fromkeys([*origin.every, *lookup_columns])),
        looked_up=[each for each in lookup_columns if fold(each) not in map(fold, origin.every)],
    )


def _checksum_of_used_lookups(
    workspace: Workspace, source: Source, tables: Sequence[lookups.LookupTable], needs: Needs
) -> str:
    """A delivery needs this before the source is read, so a lookup counts as used unless it is known not to be."""
    used = lookups.used_columns(tables, (), needs)
    # Where a lookup's key was not named, its one used column may be just that key.
    if source.paths and any(len(used[at]) == 1 and not table.asked.columns for at, table in enumerate(tables)):
        used = lookups.used_columns(tables, columns_of(workspace, source), needs)
    tables = [table for table, columns in zip(tables, used, strict=True) if columns]
    return lookups.checksum(workspace.engine, tables) if tables else ""


@contextmanager
def _blaming_files(engine: Engine, origin: Origin) -> Iterator[None]:
    """Report a failed statement as a Parquet file's fault if a plain scan fails too. Such files are read lazily."""
    try:
        yield
    except StatementError:
        if origin.rows and origin.files and all(file.format == "parquet" for file in origin.files):
            cells = [name(each) for each in origin.rows.columns]
            with blame_input(f"Cannot read {origin.description}"):
                engine.rows(sql("SELECT max(hash($cells)) FROM ($rows) AS source", cells=cells, rows=origin.rows.query))
        raise


def _select_and_check(reader: Reader, origin: Origin, source: Source, needs: Needs) -> SourceTable:
    """Apply the user's SQL to make the table INPUT, and check its rows."""
    engine, total_rows = reader.engine, totals.find_rows(reader.engine, origin, source, needs)
    with engine.local.setting("search_path", origin.search_path):
        rows, hidden_quantity, returns_left_out = queries.run(engine.local, origin, source, needs, total_rows)
        every = rows.columns if origin.query else origin.every
        if source.fill:
            rows = filling.fill(rows, needs.key, source.fill)
        derived = {new: _as_sql(*option, rows.columns, every) for new, option in needs.derived.items()}
        selection = reader.selection(origin, rows, source, replace(needs, derived=derived))
        if needs.is_pivot and total_rows and not origin.query:
            engine.progress.notice(f"Left out, as totals: the row {listed(each.cell for each in total_rows)}.")
            selection = replace(selection, tests=[*selection.tests, totals.without(total_rows, rows)])
        # INPUT is read several times. It is a copy where the user's SQL could give other rows each time, or is slow.
        is_copy = bool(origin.query or origin.where or source.fill or selection.is_slow)
        types = _create_input(engine, origin, selection, needs, is_copy=is_copy)
    table = SourceTable(INPUT, types, origin.locale_clues, origin.has_text, every=every, looked_up=origin.looked_up)
    if not engine.rows(sql("SELECT 1 FROM $table LIMIT 1", table=name(INPUT))):
        cause = "No row passes --where" if source.where else "--query gives no rows" if source.query else ""
        raise InputError(f"{cause}. Loosen it." if cause else f"There are no rows in {origin.description}.")
    overlaps.check(engine, origin, table.rows, needs)
    if not origin.query:
        totals.check_filtered_out(engine, table, total_rows)
    lines.check_digits(engine, table, needs.identifiers)
    if needs.are_lines:
        lines.check_filled(engine, table.rows if origin.query else rows, table.rows, needs, origin.where)
    if is_copy:
        engine.drop(RAW)
    return replace(table, hidden_quantity=hidden_quantity, returns_left_out=returns_left_out)


def _as_sql(option: str, text: str, columns: Sequence[str], every: Sequence[str]) -> tuple[str, str]:
    """Give an option with its value as SQL. A column's name means that column, whatever else it could mean."""
    if column := next((each for each in columns if fold(each) == fold(text)), None):
        return option, name(column)
    try:
        user_sql.expression(option, text)
    except InputError as error:
        raise InputError(f"{error}{suggestion(text, every)} The source's columns are: {listed(every)}.") from None
    return option, text


def _create_input(
    engine: Engine, origin: Origin, selection: Selection, needs: Needs, *, is_copy: bool
) -> dict[str, str]:
    """Create INPUT, as a table or a view, and return the types of its columns."""
    rows = selection.rows
    columns = {each: name(rows.originals.get(each, each)) for each in needs.among(rows.columns)} | selection.derived
    picks = [aliased(value, each) for each, value in columns.items()]
    if FILE in rows.types and len(origin.files) != 1:
        picks.append(name(FILE))
    query = selection.select(picks, selection.tests)
    types = dict(zip(columns, engine.columns(query).values(), strict=False))
    if is_copy:
        derived = [option for option, _ in needs.derived.values()]
        with blame_input(" or ".join(filter(None, [origin.query and "--query", *derived, origin.where and "--where"]))):
            engine.create(INPUT, query)
    else:
        engine.view(INPUT, query)
    return types
