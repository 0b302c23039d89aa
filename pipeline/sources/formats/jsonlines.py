"""Loads JSON Lines. Types come from the whole file, and a field that mixes them is text.

DuckDB's `read_json` would round a long key that stands beside a float, and keep the quotes of text in a mixed field.
"""

import glob
import itertools
import json
from collections.abc import Iterator, Set

from pipeline.engines.duck import DuckDB, working
from pipeline.errors import InputError, StatementError
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import decoding
from pipeline.sources.source import Dialect
from pipeline.statements import Sql, cast, load, name, sql
from pipeline.text import fold
from pipeline.values import as_text

_INTEGERS = {"BIGINT", "UBIGINT"}


def load_rows(engine: DuckDB, table: str, file: DataFile, dialect: Dialect, identifiers: Set[str]) -> Sql | None:
    """Load the file's records into the table, and give a query with a column for each field; None if there are none."""
    copy = engine.scratch / "regular.jsonl"
    with copy.open("w", encoding="utf-8", newline="\n") as target:
        target.writelines(line + "\n" for _, line in _lines(file, dialect))
    try:
        query = sql(
            "SELECT CASE WHEN json_type(json) = 'OBJECT' THEN json ELSE error('Not an object.') END AS record\n"
            "FROM read_ndjson_objects($file, hive_partitioning = false)",
            file=glob.escape(str(copy)),
        )
        engine.create(table, query)
    except StatementError as error:
        if not (line := next((number for number, line in _lines(file, dialect) if line and not _is_object(line)), 0)):
            raise InputError(f"Cannot read {file}: {error}") from error
        raise InputError(
            f"{file}, line {line:,}: not one whole JSON object. "
            "A JSON Lines file has one object on each line, with no [ ] around them."
        ) from error
    finally:
        copy.unlink()
    fields = engine.rows(load("sources/formats/json_fields", table=name(table)))
    for field, kinds in fields:
        if "OBJECT" in kinds and fold(field) in identifiers:
            raise InputError(
                f"{file}: {field} holds an object, where one value is needed. Save one row to a line, as pandas does "
                "with orient='records' and lines=True."
            )
    picks = [_field_value(field, set(kinds), is_identifier=fold(field) in identifiers) for field, kinds in fields]
    return sql("SELECT $picks FROM $table", picks=picks, table=working(table)) if picks else None


def _field_value(field: str, kinds: set[str], *, is_identifier: bool) -> Sql:
    """An expression for a field's value, in the one type that suits all of the JSON types that it has."""
    pointer = "/" + field.replace("~", "~0").replace("/", "~1")
    value = sql("(record ->> $pointer)", pointer=pointer)
    if kinds == {"ARRAY"}:
        value = sql("json_extract_string(record -> $pointer, '$[*]')", pointer=pointer)
    elif kinds == {"BOOLEAN"}:
        value = cast(value, "BOOLEAN")
    elif "DOUBLE" in kinds and is_identifier:
        # A whole number keeps every digit that it was written with, whatever the others are.
        template = (
            "CASE WHEN json_type(record, $pointer) = 'DOUBLE' AND regexp_matches($x, '[.eE]') THEN $text ELSE $x END"
        )
        value = sql(template, pointer=pointer, x=value, text=as_text(cast(value, "DOUBLE"), "DOUBLE"))
    elif kinds and kinds <= {*_INTEGERS, "DOUBLE"}:
        value = cast(value, "HUGEINT") if kinds <= _INTEGERS else cast(value, "DOUBLE")
    return sql("$value AS $field", value=value, field=name(field.replace("\0", "") or " "))


def _lines(file: DataFile, dialect: Dialect) -> Iterator[tuple[int, str]]:
    numbered = enumerate(map(str.strip, decoding.lines(file, dialect.encoding)), 1)
    return itertools.islice(numbered, dialect.skip_rows, None)


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
