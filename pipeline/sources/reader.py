"""The one reader: any source, with `--query` and `--where` applied, as a checked table."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager

from pipeline.engines import Engine
from pipeline.engines.duck import DuckDB
from pipeline.engines.failures import blaming
from pipeline.engines.spark import Spark
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.results.workspace import Workspace
from pipeline.sources import distributed, paths, user_sql
from pipeline.sources.columns import INPUT, RAW, Needs, Rows, Table, check_present, renamed
from pipeline.sources.origins import Origin, origin
from pipeline.statements import Sql, name, sql
from pipeline.text import listed


def read_on(
    engine: Engine, workspace: Workspace, options: SourceOptions, needs: Needs
) -> AbstractContextManager[Table]:
    """As `read`, but the table is made on the given engine."""
    if isinstance(engine, Spark):
        return distributed.read(engine, options, needs)
    return read(workspace, options, needs)


@contextmanager
def read(workspace: Workspace, options: SourceOptions, needs: Needs) -> Iterator[Table]:
    """The rows that the options select, with the columns that are needed. It has at least one row."""
    engine = workspace.engine
    is_remote = bool(paths.server(options.source))
    query = options.query and not is_remote and user_sql.query(options.query)
    where = options.where and user_sql.expression("--where", options.where)
    derived = {new: (option, user_sql.expression(option, text)) for new, (option, text) in needs.derived.items()}
    # A server runs the query and the condition itself.
    local = [] if is_remote else [text for text in (options.query, options.where) if text]
    use = user_sql.study(local, numbers=[text for _, text in needs.derived.values()])
    with ExitStack() as stack:
        with workspace.progress.step("read") as step:
            source = origin(workspace, options, needs, use, stack)
            step.detail = source.description
            with engine.setting("search_path", source.search_path):
                rows = _queried(engine, source, query) if query else source.rows
                assert rows
                check_present(needs.named, rows.columns, "the query" if query else source.description)
                table = _select(engine, source, rows, options, needs, None if is_remote else where or None, derived)
        if not engine.rows(sql("SELECT 1 FROM $table LIMIT 1", table=name(INPUT)), is_shown=False):
            cause = "No row passes --where" if where else "--query gives no rows" if options.query else ""
            raise InputError(f"{cause}. Loosen it." if cause else f"There are no rows in {source.description}.")
        with blaming(f"Cannot read {source.description}"):
            yield table
        engine.drop(INPUT, RAW)


def _queried(engine: DuckDB, source: Origin, query: Sql) -> Rows:
    query = sql("SELECT * FROM $query", query=query)
    if source.rows:
        query = sql("WITH source AS NOT MATERIALIZED ($rows)\n$query", rows=source.rows.query, query=query)
    with blaming("--query", f"The columns of `source` are: {listed(source.every)}." if source.every else ""):
        rows = renamed(engine, query, "The query")
    given = {each: each for each in source.every}  # A column that had no name still has none.
    return Rows(rows.query, [given.get(each, each) for each in rows.columns])


def _select(
    engine: DuckDB,
    source: Origin,
    rows: Rows,
    options: SourceOptions,
    needs: Needs,
    where: Sql | None,
    derived: dict[str, tuple[str, Sql]],
) -> Table:
    kept = needs.among(rows.columns)
    picks = rows.picks(kept)
    remedy = f"The source's columns are: {listed(rows.columns if options.query else source.every)}."
    for option, text in [*derived.values(), *([("--where", where)] if where else [])]:
        with blaming(option, remedy):
            engine.columns(sql("SELECT 1 FROM ($rows) AS source WHERE $text IS NULL", rows=rows.query, text=text))
    picks += [sql("$text AS $new", text=text, new=name(new)) for new, (_, text) in derived.items()]
    selection = sql("SELECT $picks\nFROM ($rows) AS source", picks=picks, rows=rows.query)
    if where:
        selection = sql("$selection\nWHERE $where", selection=selection, where=where)
    if needs.first_rows:
        selection = sql("$selection LIMIT $most", selection=selection, most=needs.first_rows)
    culprits = [option for option, given in (("--query", options.query), ("--where", where)) if given]
    culprits += [option for option, _ in derived.values()]
    with blaming(" or ".join(culprits) or f"Cannot read {source.description}"):
        types = dict(zip([*kept, *derived], engine.columns(selection).values(), strict=True))
        # The table is read more than once. The user's SQL could give other rows each time, and a stream none.
        if culprits or not source.is_repeatable:
            engine.create(INPUT, selection)
            engine.drop(RAW)
        else:
            engine.view(INPUT, selection)
    return Table(INPUT, types, source.doubts_points)
