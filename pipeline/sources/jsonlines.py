"""JSON Lines. Types come from the whole file, and a field that mixes them is text."""

import itertools
import json
from collections.abc import Iterator
from pathlib import Path

from pipeline.engines.duck import WORK, DuckDB
from pipeline.engines.failures import StatementError
from pipeline.errors import InputError
from pipeline.options import SourceOptions
from pipeline.sources import decoding, paths
from pipeline.statements import Sql, load, name, sql

_WHOLE = {"BIGINT", "UBIGINT"}


def select(engine: DuckDB, table: str, path: Path, options: SourceOptions) -> Sql | None:
    """Load the file's records into the table, and give a query with a column for each field; None if there are none."""
    copy = engine.scratch / "regular.jsonl"
    with copy.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines(line + "\n" for _, line in _lines(path, options))
    try:
        engine.create(table, load("staging/json_lines", file=paths.literal(copy)))
    except StatementError as error:
        line = next((number for number, line in _lines(path, options) if line and not _is_object(line)), None)
        problem = f"{path}, line {line:,}: not one whole JSON object." if line else f"Cannot read {path}: {error}"
        raise InputError(
            f"{problem} A JSON Lines file has one object on each line, with no [ ] around them."
        ) from error
    finally:
        copy.unlink()
    picks = [_pick(field, set(kinds)) for field, kinds in engine.rows(load("staging/json_fields", table=name(table)))]
    return sql("SELECT $picks FROM $table", picks=picks, table=name(WORK, table)) if picks else None


def _pick(field: str, kinds: set[str]) -> Sql:
    pointer = "/" + field.replace("~", "~0").replace("/", "~1")
    value = sql("record ->> $pointer", pointer=pointer)
    if kinds == {"ARRAY"}:
        value = sql("json_extract_string(record -> $pointer, '$[*]')", pointer=pointer)
    elif kinds == {"BOOLEAN"}:
        value = sql("CAST($value AS BOOLEAN)", value=value)
    elif kinds and kinds <= {*_WHOLE, "DOUBLE"}:
        value = sql("CAST($value AS $kind)", value=value, kind=sql("HUGEINT") if kinds <= _WHOLE else sql("DOUBLE"))
    return sql("$value AS $field", value=value, field=name(field.replace("\0", "") or " "))


def _lines(path: Path, options: SourceOptions) -> Iterator[tuple[int, str]]:
    numbered = enumerate(map(str.strip, decoding.lines(path, options.encoding)), 1)
    return itertools.islice(numbered, options.skip_rows, None)


def _is_object(line: str) -> bool:
    try:
        return isinstance(json.loads(line), dict)
    except (ValueError, RecursionError):
        return False
