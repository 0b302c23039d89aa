"""The one reader: any source, with `--query` and `--where` applied, as a checked table."""

from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from functools import partial

from pipeline.engines import Engine
from pipeline.engines.failures import blaming
from pipeline.errors import InputError, StatementError
from pipeline.results.workspace import Workspace
from pipeline.sources import lookups, queries
from pipeline.sources.checks import lines, overlaps, totals
from pipeline.sources.columns import FILE, INPUT, RAW, Needs, Rows, Selection, Table, Usage, check_present
from pipeline.sources.conditions import user_sql
from pipeline.sources.delivery import Delivery
from pipeline.sources.origins import Origin
from pipeline.sources.readers import Reader
from pipeline.sources.readers.choice import reader_for
from pipeline.sources.source import Source
from pipeline.statements import aliased, name, sql
from pipeline.text import fold, listed, suggestion


@contextmanager
def read(workspace: Workspace, source: Source, needs: Needs, engine: Engine | None = None) -> Iterator[Table]:
    """The rows that the source selects, with the columns that are needed. It has at least one row.

    The table is on the given engine, or else on the workspace's own.
    """
    engine = engine or workspace.engine
    reader, use = reader_for(engine), _study(source, needs)
    with ExitStack() as stack:
        with workspace.progress.step("read") as step:
            origin = partial(_looked_up, reader) if source.lookups else reader.origin
            found = origin(workspace, source, needs, use, stack)
            step.detail = found.description
            stack.enter_context(_blaming_files(engine, found))
            if found.rows and not found.query:
                check_present(needs.named, list(dict.fromkeys([*found.every, *found.rows.columns])), found.description)
            table = _selected(reader, found, source, needs)
        yield table
    engine.drop(INPUT, RAW)


def columns_of(workspace: Workspace, source: Source) -> Sequence[str]:
    """The source's own columns, before any lookup. Of many files, the first is enough if it can be read alone."""
    glimpse = replace(source, query=source.query if source.postgres else None, where=None, lookups=(), delivery=None)

    # A frame may be a stream, whose rows can be taken only once.
    needs = Needs(first_rows=1 if source.frame is None else 0)

    def every(of: Source) -> Sequence[str]:
        with ExitStack() as stack:
            return reader_for(workspace.engine).origin(workspace, of, needs, Usage(), stack).every

    if source.paths and not source.table:
        with suppress(InputError):
            return every(replace(glimpse, delivery=Delivery(lambda stamps: set(sorted(stamps)[:1]), date=None)))
    return every(glimpse)


def _looked_up(
    reader: Reader, workspace: Workspace, source: Source, needs: Needs, use: Usage, stack: ExitStack
) -> Origin:
    """The source, with the columns of its lookup tables."""
    loaded = lookups.load_all(workspace, source, needs, use)
    if source.delivery:
        source.delivery.lookups = _checksum_of_used(workspace, source, loaded, needs, use)
    offered = [column for each in loaded for column in each.columns]
    # A server cannot judge a condition on columns that it lacks.
    is_local = source.postgres and not user_sql.words(source.where or "").isdisjoint(map(fold, offered))
    own = replace(source, where=None) if is_local else source
    found = reader.origin(workspace, own, lookups.of_the_source(needs, loaded), use, stack)
    if not found.rows:
        raise InputError(
            "--lookup cannot join a --query of a DuckDB file. Join the table in that query, or use --table."
        )
    with _blaming_files(reader.engine, found):
        rows = lookups.joined_where_used(reader.engine, found.rows, found.every, loaded, needs, use)
    every = list(dict.fromkeys([*found.every, *offered]))
    held = set(map(fold, found.every))
    added = [each for each in offered if fold(each) not in held]
    return replace(found, rows=rows, every=every, looked_up=added, where=source.where if is_local else found.where)


def _checksum_of_used(
    workspace: Workspace, source: Source, loaded: Sequence[lookups.Loaded], needs: Needs, use: Usage
) -> str:
    """A delivery needs this before the source is read. A lookup counts as used unless it is known not to be."""
    used = lookups.used_columns(loaded, (), needs, use)
    # Where a lookup's key was not named, its one used column may be just that key.
    if source.paths and any(len(own) == 1 and not each.asked.columns for each, own in zip(loaded, used, strict=True)):
        held = columns_of(workspace, source)
        used = lookups.used_columns(loaded, held, needs, use)
    joined = [each for each, own in zip(loaded, used, strict=True) if own]
    return lookups.checksum(workspace.engine, joined) if joined else ""


def _study(source: Source, needs: Needs) -> Usage:
    """Check the user's SQL, and see what it does with each column. A server's own query is its to check."""
    query = None if source.postgres else source.query
    if query:
        user_sql.query(query)
    if source.where:
        user_sql.expression("--where", source.where)
    # Until the columns are known, a text such as `Net-Sales` could be SQL or a column's name.
    numbers = [text for _, text in needs.derived.values()]
    readings = [*filter(user_sql.is_expression, numbers), *(name(text.strip()) for text in numbers)]
    return user_sql.study([text for text in (query, source.where) if text], numbers=readings)


def _as_sql(option: str, text: str, columns: Sequence[str], every: Sequence[str]) -> tuple[str, str]:
    """The option and its SQL. A text that is a column's name means that column, whatever else it could mean."""
    if own := next((each for each in columns if fold(each) == fold(text)), None):
        return option, name(own)
    try:
        user_sql.expression(option, text)
    except InputError as error:
        raise InputError(f"{error}{suggestion(text, every)} The source's columns are: {listed(every)}.") from None
    return option, text


@contextmanager
def _blaming_files(engine: Engine, found: Origin) -> Iterator[None]:
    """Parquet is read as the work needs it. A failure is the file's if reading it, and nothing else, fails too."""
    try:
        yield
    except StatementError:
        if found.rows and found.files and all(file.format == "parquet" for file in found.files):
            cells = [name(each) for each in found.rows.columns]
            with blaming(f"Cannot read {found.description}"):
                engine.rows(sql("SELECT max(hash($cells)) FROM ($rows) AS source", cells=cells, rows=found.rows.query))
        raise


def _selected(reader: Reader, found: Origin, source: Source, needs: Needs) -> Table:
    """Make INPUT."""
    engine, local = reader.engine, reader.engine.local
    suspects = _totals(engine, found, source, needs)
    with queries.dropping_source(local, found), local.setting("search_path", found.search_path):
        rows, hidden, returned = (
            queries.queried(local, found, source, needs, suspects) if found.query else (found.rows, None, 0)
        )
        assert rows
        every = rows.columns if found.query else found.every
        needs = replace(
            needs, derived={new: _as_sql(*each, rows.columns, every) for new, each in needs.derived.items()}
        )
        selection = reader.selection(found, rows, source, needs)
        if needs.is_pivot and suspects and not found.query:
            local.progress.notice(f"Left out, as totals: the row {listed(each.cell for each in suspects)}.")
            selection = replace(selection, tests=[*selection.tests, totals.without(suspects, rows)])
        table = replace(
            _store(engine, found, selection, needs),
            returns_left_out=returned,
            hidden_quantity=hidden,
            every=every,
            looked_up=found.looked_up,
        )
    if not engine.rows(sql("SELECT 1 FROM $table LIMIT 1", table=name(INPUT))):
        cause = "No row passes --where" if source.where else "--query gives no rows" if source.query else ""
        raise InputError(f"{cause}. Loosen it." if cause else f"There are no rows in {found.description}.")
    if found.rows and len(found.files) > 1 and found.query:
        overlaps.check(engine, found.rows, found.files, needs, table.rows)
    elif len(found.files) > 1:
        overlaps.check(engine, table.rows, found.files, needs)
    _check_totals(engine, table, () if found.query else suspects)
    lines.check_digits(engine, table, needs.identifiers)
    if needs.are_lines:
        _check_filled(engine, table.rows if found.query else rows, table, needs, found.where)
    if _is_copied(found, selection):
        engine.drop(RAW)
    return table


def _store(engine: Engine, found: Origin, selection: Selection, needs: Needs) -> Table:
    rows, kept = selection.rows, needs.among(selection.rows.columns)
    picks = rows.picks(kept) + [aliased(value, new) for new, value in selection.derived.items()]
    picks += [name(FILE)] if FILE in rows.types and len(found.files) != 1 else []
    query = selection.select(picks, selection.tests)
    types = dict(zip([*kept, *selection.derived], engine.columns(query).values(), strict=False))
    if _is_copied(found, selection):
        derived = [option for option, _ in needs.derived.values()]
        options = [found.query and "--query", *derived, found.where and selection.tests and "--where"]
        with blaming(" or ".join(str(each) for each in options if each)):
            engine.create(INPUT, query)
    else:
        engine.view(INPUT, query)
    return Table(INPUT, types, found.signs, found.has_text)


def _is_copied(found: Origin, selection: Selection) -> bool:
    """INPUT is read several times. It is a copy where the user's SQL could give other rows each time, or is slow."""
    return bool(found.query or found.where or selection.is_slow)


def _totals(engine: Engine, found: Origin, source: Source, needs: Needs) -> list[totals.Total]:
    """A long table of sales that has types never was a spreadsheet."""
    if not found.rows or not (found.has_text or needs.wants_first):
        return []
    held = set(map(fold, found.rows.columns))
    key, within = ([each for each in columns if fold(each) in held] for columns in (needs.key, needs.within))
    said = f"{source.query} {source.where}"
    return totals.find_in(engine, found.rows, found.files, replace(needs, key=key, within=within), said)


def _check_totals(engine: Engine, table: Table, suspects: Sequence[totals.Total]) -> None:
    """Refuse one that --where has let through."""
    query = "SELECT 1 FROM $table WHERE trim(CAST($x AS VARCHAR)) = $cell LIMIT 1"
    for each in suspects:
        if engine.rows(sql(query, table=name(table.name), x=name(each.column), cell=each.cell.strip())):
            raise totals.refusal(each)


def _check_filled(engine: Engine, rows: Rows, table: Table, needs: Needs, where: str | None) -> None:
    for each in needs.basket_facts:
        if each not in needs.key and lines.is_filled_once(engine, rows, needs.key, each, least=3):
            raise lines.filled_once(each, needs.key, "the other lines would be parted from it")
    mentioned = user_sql.words(where or "") - set(map(fold, needs.identifiers))
    for each in (each for each in rows.columns if fold(each) in mentioned):
        if lines.is_filled_once(engine, rows, needs.key, each, least=1) and lines.has_single_lines(
            engine, table, needs.key
        ):
            raise lines.filled_once(each, needs.key, "--where would keep only that line")
