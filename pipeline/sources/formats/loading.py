"""Sends each of a source's files to the reader of its format, and adds the columns that their paths give."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import replace

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.failures import blame_input
from pipeline.errors import InputError
from pipeline.sources.columns import FILENAME, LoadedRows, Needs, check_present, with_tidy_names
from pipeline.sources.conditions import user_sql
from pipeline.sources.files import listing
from pipeline.sources.files.file import DataFile
from pipeline.sources.files.paths import FileKind
from pipeline.sources.formats import jsonlines, parquet, text
from pipeline.sources.readers import Reader
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, sql
from pipeline.text import fold, tidy

# Nothing else is given a type, so that 007 and 7 stay two values.
_PATH_TYPES = {"BIGINT": r"0|-?[1-9]\d{0,17}", "DATE": r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"}

# The names of each file's own columns. A file is known by its number, which is its place in the listing.
_FileColumns = Mapping[int, Sequence[str]]
# For `filename`, and for each column of folders such as store=7, its value in each file.
_PathColumns = Mapping[str, Sequence[str | None]]


def load_parts(reader: Reader, files: Sequence[DataFile], source: Source, needs: Needs) -> list[LoadedRows]:
    """Load the files as parts, each of which is one query. The text files, if there are any, are the first part."""

    def files_in(*formats: str) -> dict[int, DataFile]:
        return {number: file for number, file in enumerate(files) if file.format in formats}

    local = reader.engine.local
    texts = text.inspect(local, files_in("text", "workbook"), source, needs)
    schemas = parquet.inspect(reader, files_in("parquet"))
    columns = {each.number: each.structure.columns for each in texts}
    copied, identifiers = [], needs.usage.origins(needs.identifiers)
    for number, file in files_in("json", "arrow").items():
        if file.format == "json":
            query = jsonlines.load_rows(local, f"file_{number}", file, source.dialect, identifiers)
        else:
            query = _load_arrow(local, f"file_{number}", file)
        if query:
            rows = with_tidy_names(local, query, file)
            columns[number] = list(rows.types)
            copied.append(LoadedRows(rows, columns[number], file=sql("$number", number=number)))
    columns |= {number: schema.columns for number, schema in schemas.items()}
    if columns and (empty := [str(file) for number, file in enumerate(files) if number not in columns]):
        local.progress.notice(listing.left_out_notice(FileKind.EMPTY, empty))
    _check_columns(files, columns, source, needs)
    path_columns = _path_columns(files, columns, needs)
    pruned = _prune(local, path_columns, columns, source, needs)
    texts = [each for each in texts if each.number not in pruned]
    schemas = {number: schema for number, schema in schemas.items() if number not in pruned}
    parts = [text.load_rows(reader, texts, source, needs)] if texts else []
    parts += [*parquet.scan_parts(reader, schemas, needs), *copied]
    return [_with_path_columns(part, path_columns, files) for part in parts]


def _load_arrow(engine: DuckDB, table: str, file: DataFile) -> Sql:
    """Copy an Arrow IPC file or stream into a working table of that name, and give a query of it."""
    import pyarrow.ipc

    try:
        with pyarrow.OSFile(str(file.unpacked(engine.scratch / "unpacked.arrow"))) as content:
            is_stream = content.read(6) != b"ARROW1"
            content.seek(0)
            if is_stream:
                batches = pyarrow.ipc.open_stream(content)
            else:
                ipc = pyarrow.ipc.open_file(content)
                in_order = map(ipc.get_batch, range(ipc.num_record_batches))
                batches = pyarrow.RecordBatchReader.from_batches(ipc.schema, in_order)
            with blame_input(f"Cannot read {file}"), engine.borrowing(batches) as rows:
                engine.create(table, rows)
    except pyarrow.ArrowException as error:
        raise InputError(f"{file} is not a readable Arrow IPC file ({error}). Export it again.") from None
    return sql("SELECT * FROM $table", table=working(table))


def _check_columns(files: Sequence[DataFile], columns: _FileColumns, source: Source, needs: Needs) -> None:
    """Refuse a file that lacks a needed column, which would be read as nulls."""
    examples: dict[tuple[str, ...], DataFile] = {}
    for number, names in columns.items():
        examples.setdefault((*names, *map(tidy, files[number].partitions)), files[number])
    every = {fold(each): each for names in examples for each in names}
    needed = [] if source.query else list(needs.named)
    if_present = {*needs.usage.mentioned, *map(fold, needs.if_present)}
    needed += [("The source", every[each]) for each in every.keys() & if_present]
    for names, file in examples.items():
        check_present([each for each in needed if fold(each[1]) != FILENAME], list(dict.fromkeys(names)), file)


def _path_columns(files: Sequence[DataFile], columns: _FileColumns, needs: Needs) -> _PathColumns:
    """Give the needed columns that come from paths. In a file that has a column of that name, the value is None."""
    needed, by_name = needs.wanted, dict[str, tuple[str, list[str | None]]]()
    takes_all = needs.is_all_names or needs.usage.selects_all
    for number, names in columns.items():
        partitions = {tidy(column): value for column, value in files[number].partitions.items()}
        for column, value in ({FILENAME: str(files[number])} | partitions).items():
            is_needed = fold(column) in needed or (column in partitions and takes_all)
            if is_needed and fold(column) not in map(fold, names):
                by_name.setdefault(fold(column), (column, [None] * len(files)))[1][number] = value
    return dict(by_name.values())


def _prune(local: DuckDB, path_columns: _PathColumns, columns: _FileColumns, source: Source, needs: Needs) -> set[int]:
    """Give the files that need no reading, since `--where` fails on their paths. One is kept, for its columns."""
    if source.query or not (source.where and path_columns and source.can_push_down(needs.usage)):
        return set()
    values = {each: _path_value(texts, sql("file")) for each, texts in path_columns.items()}
    unknown = {fold(each) for names in columns.values() for each in names}
    # Text that is used as a number has yet to get its type.
    unknown |= {fold(each) for each, (_, kind) in values.items() if kind == "VARCHAR"} & needs.usage.as_number_or_date
    picks = [aliased(value, each) for each, (value, _) in values.items()]
    query = 'SELECT file AS "(file)", $picks FROM (SELECT unnest([$files]) AS file)'
    failing = user_sql.failing(local, sql(query, picks=picks, files=list(columns)), "(file)", source.where, unknown)
    return set(failing[1:] if len(failing) == len(columns) else failing)


def _with_path_columns(part: LoadedRows, path_columns: _PathColumns, files: Sequence[DataFile]) -> LoadedRows:
    assert part.file
    values = {column: _path_value(texts, part.file) for column, texts in path_columns.items()}
    partitions = (tidy(column) for file in files for column in file.partitions)
    return replace(part, from_paths=values, every=list(dict.fromkeys([*part.every, *partitions])))


def _path_value(texts: Sequence[str | None], file: Sql) -> tuple[Sql, str]:
    """Give an expression for a path column's value in a row of that file, and its type."""
    present = list(filter(None, texts))
    kind = next((kind for kind, form in _PATH_TYPES.items() if all(re.fullmatch(form, x) for x in present)), "VARCHAR")
    return sql("CAST([$texts] AS $kind[])[$file + 1]", texts=texts, kind=Sql(kind), file=file), kind
