"""How an option is declared and checked. One declaration serves the command line, job files and Python."""

import csv
import dataclasses
import math
import os
import re
import shlex
import unicodedata
from collections.abc import Callable, Sequence
from typing import Any

import click

from pipeline.errors import InputError
from pipeline.secrets import redacted

Names = str | Sequence[str] | None


@dataclasses.dataclass(frozen=True)
class Kind:
    """What values an option takes. `convert` raises `ValueError` or `click.BadParameter` on any other."""

    metavar: str
    expects: str
    convert: Callable[[Any], Any]
    repeats: bool = False


def option(default: Any, kind: Kind, help: str, *, positional: bool = False) -> Any:
    return dataclasses.field(default=default, kw_only=not positional, metadata={"kind": kind, "help": help})


def flag(field_name: str) -> str:
    return "--" + field_name.replace("_", "-")


def check(options: Any) -> None:
    """Replace each value of a frozen options object with its checked form."""
    for field in dataclasses.fields(options):
        kind, value = field.metadata["kind"], getattr(options, field.name)
        try:
            object.__setattr__(options, field.name, field.default if value is None else kind.convert(value))
        except (ValueError, TypeError, LookupError, click.BadParameter):
            raise InputError(f"{flag(field.name)} must be {kind.expects}; got {value!r}.") from None


def is_given(options: Any, key: str) -> bool:
    """Whether the option has a value other than its default. A frame is never compared."""
    value, default = getattr(options, key), getattr(type(options), key)
    return value != default and value != () if isinstance(value, str | int | float | tuple | None) else True


def as_command(options: Any, **changes: Any) -> str:
    """The command line that runs with these options, so changed. FILE stands for a frame."""
    words = ["basketry", options.command]
    for field in dataclasses.fields(options):
        value, kind = changes.get(field.name, getattr(options, field.name)), field.metadata["kind"]
        if value is None or not (field.name in changes or is_given(options, field.name)):
            continue
        members = value if isinstance(value, list | tuple) else [value]
        texts = [str(each) if isinstance(each, str | float | int | os.PathLike) else "FILE" for each in members]
        if kind.metavar == COLUMNS.metavar:
            texts = [written_names(texts)]
        for each in texts:
            words += [flag(field.name)] * bool(field.kw_only) + [redacted(each)] * (kind is not SWITCH)
    return shlex.join(words)


def names(value: Names) -> tuple[str, ...]:
    """Several names, from a sequence or from `A,B`. A name that holds a comma goes in double quotes."""
    parts = next(csv.reader([value], skipinitialspace=True)) if isinstance(value, str) else value or ()
    return tuple(dict.fromkeys(_text(part).strip() for part in parts))


def written_names(given: Sequence[str]) -> str:
    """The text from which `names` gets these."""
    return ",".join(f'"{each}"' if "," in each else each for each in given)


def byte_count(value: str) -> int:
    found = re.fullmatch(r"(\d+\.?\d*) *([MGT])(I?)B?", value.strip().upper())
    if not found:
        raise ValueError(value)
    return int(float(found[1]) * (1024 if found[3] else 1000) ** (" KMGT".index(found[2])))


def whole(least: int, most: int | None = None) -> Kind:
    # Going through text refuses 2.5 and True, which int() would let in.
    checker = click.IntRange(least, most or 2**62)
    expects = f"a whole number from {least} to {most:,}" if most else f"a whole number, {least} or more"
    return Kind("N", expects, lambda value: checker(str(value)))


def number(expects: str, **limits: Any) -> Kind:
    checker = click.FloatRange(**limits)
    return Kind("X", expects, lambda value: _such_that(math.isfinite, checker(str(value))))


def choice(*values: str) -> Kind:
    return Kind("|".join(values), "one of " + ", ".join(values), click.Choice(values, case_sensitive=False))


def text(metavar: str, expects: str = "some text", test: Callable[[str], object] = bool) -> Kind:
    return Kind(metavar, expects, lambda value: _such_that(test, _text(value)))


def _text(value: object) -> str:
    if not isinstance(value, str | int) or isinstance(value, bool) or not str(value).strip(" ") or "\0" in str(value):
        raise ValueError(value)
    return str(value).encode().decode()


def _items(value: Names) -> tuple[str, ...]:
    """In the normal form that stored items have."""
    return tuple(unicodedata.normalize("NFC", item) for item in names(value))


def _marks(value: Names) -> tuple[str, ...]:
    """Any of them may be empty, which says that nothing else is one."""
    given = value if isinstance(value, list | tuple) else [value]
    return tuple(_text(each).strip() if each != "" else "" for each in given)


def _such_that(test: Callable[[Any], object], value: Any) -> Any:
    if not test(value):
        raise ValueError(value)
    return value


class _Absent(str):
    """Empty, and so false, but written as `none`."""

    def __str__(self) -> str:
        return "none"


# The user has said that there is none, as in --customer none. None only means that it was not given.
ABSENT = _Absent()


def or_none(kind: Kind) -> Kind:
    """The kind, for an option that may also be `none`, so as not to be found or taken from the last load."""

    def convert(value: Any) -> Any:
        return ABSENT if isinstance(value, _Absent) or value == "none" else kind.convert(value)

    return dataclasses.replace(kind, convert=convert)


SWITCH = Kind("", "true or false", lambda value: _such_that(lambda _: isinstance(value, bool), value))
COLUMN = text("COL", "a column name")
COLUMNS = Kind("COL[,COL]", "column names, with commas between", names)
ITEMS = Kind("ITEM", "item names", lambda value: _items(value if isinstance(value, list | tuple) else [value]), True)
ITEM_LIST = Kind("ITEM[,ITEM]", "item names, with commas between", _items)
MARKS = Kind("TEXT", "text", _marks, repeats=True)
SQL = text("SQL", "SQL text")
FILE = Kind("FILE", "a file name", lambda value: _text(value.__fspath__() if hasattr(value, "__fspath__") else value))
TABLE = Kind("FILE", "a file or a frame", lambda value: value)
LOOKUPS = Kind("TABLE[:COLS[=SOURCE_COLS]]", "a file, a table or a frame", lambda value: value, repeats=True)
SOURCE = Kind("SOURCE", "a source", lambda value: value, repeats=True)
