"""A source's files, each through the reader of its format, and the columns that their paths give."""

import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import replace

from pipeline.engines.duck import DuckDB
from pipeline.errors import StatementError
from pipeline.sources.columns import Needs, Part, Usage, check_present, renamed
from pipeline.sources.conditions import user_sql
from pipeline.sources.files import listing
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import arrow, jsonlines, parquet, text
from pipeline.sources.readers import Reader
from pipeline.sources.source import Source
from pipeline.statements import Sql, aliased, load, sql
from pipeline.text import fold, tidy

FILENAME = "filename"
# Nothing else is given a type, so that 007 and 7 stay two values.
_PATH_TYPES = {"BIGINT": r"0|-?[1-9]\d{0,17}", "DATE": r"\d{4}-(0[1-9]|1[0-2])-(0[1-9]|[12]\d|3[01])"}


def load_parts(reader: Reader, files: Sequence[DataFile], source: Source, needs: Needs, use: Usage) -> list[Part]:
    """Text comes first. A file is known by its place among `files`."""

    def of(*formats: str) -> dict[int, DataFile]:
        return {number: file for number, file in enumerate(files) if file.format in formats}

    local = reader.engine.local
    texts = text.inspect(local, of("text", "workbook"), source, needs)
    schemas = parquet.inspect(reader, of("parquet"))
    loaded: dict[int, Part] = {}
    for number, file in of("json", "arrow").items():
        if file.format == "json":
            query = jsonlines.load_rows(local, f"file_{number}", file, source.dialect, use.origins(needs.identifiers))
        else:
            query = arrow.load_rows(local, f"file_{number}", file)
        if rows := query and renamed(local, query, file):
            loaded[number] = Part(rows, list(rows.types), file=sql("$number", number=number))
    columns = {each.number: each.shape.columns for each in texts} | {
        number: part.every for number, part in loaded.items()
    }
    columns |= {number: schema.columns for number, schema in schemas.items()}
    if columns:
        for notice in listing.notices(
            {listing.EMPTY: [str(file) for at, file in enumerate(files) if at not in columns]}
        ):
            local.progress.notice(notice)
    from_paths = _from_paths(files, columns, needs, use)
    _check_columns(files, columns, source, needs, use)
    unread = _ruled_out(local, from_paths, columns, source, use)
    texts = [each for each in texts if each.number not in unread]
    found = [text.load_rows(reader, texts, source, needs, use)] if texts else []
    found += parquet.parts(
        reader, {number: each for number, each in schemas.items() if number not in unread}, needs, use
    )
    return [_with_paths(part, from_paths, files) for part in (*found, *loaded.values())]


def _ruled_out(
    local: DuckDB,
    from_paths: Mapping[str, Sequence[str | None]],
    columns: Mapping[int, Sequence[str]],
    source: Source,
    use: Usage,
) -> set[int]:
    """The files that need no reading, since `--where` fails on what their paths give. One is kept, for its columns."""
    if not (source.where and from_paths) or source.query or source.notation.nulls or "source" in use.mentioned:
        return set()
    own = {fold(each) for names in columns.values() for each in names}
    values = {each: _path_value(texts, sql("file")) for each, texts in from_paths.items()}
    # Text that is used as a number has yet to get its type.
    unsure = own | {
        fold(each) for each, (_, kind) in values.items() if kind == "VARCHAR" and fold(each) in use.as_quantity
    }
    tests = user_sql.free_of(user_sql.conjuncts(source.where), unsure) or sql("true")
    picks = [aliased(value, each) for each, (value, _) in values.items()]
    with suppress(StatementError):  # It fails again on the rows, where the message can say more.
        failing = local.rows(load("sources/formats/ruled_out", files=list(columns), columns=picks, tests=tests))
        return {file for (file,) in failing[len(failing) == len(columns) :]}
    return set()


def _check_columns(
    files: Sequence[DataFile], columns: Mapping[int, Sequence[str]], source: Source, needs: Needs, use: Usage
) -> None:
    """A column that one file lacks would be read as nulls."""
    examples: dict[tuple[str, ...], int] = {}
    for number, own in columns.items():
        examples.setdefault((*own, *map(tidy, files[number].partitions)), number)
    every = {fold(each): each for names in examples for each in names}
    asked = [
        *(() if source.query else needs.named),
        *(("The source", every[each]) for each in every.keys() & {*use.mentioned, *map(fold, needs.if_present)}),
    ]
    for names, number in examples.items():
        check_present([each for each in asked if fold(each[1]) != FILENAME], list(dict.fromkeys(names)), files[number])


def _from_paths(
    files: Sequence[DataFile], columns: Mapping[int, Sequence[str]], needs: Needs, use: Usage
) -> dict[str, list[str | None]]:
    """For each such column that is wanted, its value in each file. A file's own column of that name comes first."""
    wanted, found = {*needs.wanted, *use.mentioned}, dict[str, tuple[str, list[str | None]]]()
    for number, names in columns.items():
        folders = {tidy(column): value for column, value in files[number].partitions.items()}
        for column, value in ({FILENAME: str(files[number])} | folders).items():
            is_wanted = fold(column) in wanted or (column in folders and (needs.is_all_names or use.selects_all))
            if is_wanted and fold(column) not in map(fold, names):
                found.setdefault(fold(column), (column, [None] * len(files)))[1][number] = value
    return dict(found.values())


def _with_paths(part: Part, from_paths: Mapping[str, Sequence[str | None]], files: Sequence[DataFile]) -> Part:
    assert part.file
    values = {column: _path_value(texts, part.file) for column, texts in from_paths.items()}
    folders = (tidy(column) for file in files for column in file.partitions)
    return replace(part, from_paths=values, every=list(dict.fromkeys([*part.every, *folders])))


def _path_value(texts: Sequence[str | None], file: Sql) -> tuple[Sql, str]:
    """An expression for the value in a row of that file, and its type."""
    fitting = (
        kind for kind, pattern in _PATH_TYPES.items() if all(re.fullmatch(pattern, each) for each in texts if each)
    )
    kind = next(fitting, "VARCHAR")
    return sql("CAST([$texts] AS $kind[])[$file + 1]", texts=texts, kind=Sql(kind), file=file), kind
