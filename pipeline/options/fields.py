"""How an option is declared and checked. One declaration serves the command line, job files and Python."""

import csv
import dataclasses
import math
import os
import re
import shlex
import unicodedata
from collections.abc import Callable, Mapping, Sequence
from enum import Enum, auto
from typing import Any

import click

from pipeline.errors import InputError
from pipeline.secrets import redacted

Names = str | Sequence[str] | None


class Resource(Enum):
    """What an option's value refers to. A job tells from this what each of its steps reads and writes."""

    INPUT = auto()  # Files, folders or globs that are read.
    LOOKUP = auto()  # Files or stored tables that are read, each with any columns to join on.
    SQL = auto()  # SQL, which may name files and tables.
    OUTPUT = auto()  # A file that is written.
    DESTINATION = auto()  # A folder or a server that tables are exported to.


@dataclasses.dataclass(frozen=True)
class Kind:
    """The values that an option accepts. `convert` raises `ValueError` or `click.BadParameter` on any other."""

    metavar: str
    expects: str
    convert: Callable[[Any], Any]
    repeats: bool = False
    refers_to: Resource | None = None


def option(default: Any, kind: Kind, help: str, *, positional: bool = False) -> Any:
    return dataclasses.field(default=default, kw_only=not positional, metadata={"kind": kind, "help": help})


def kind_of(field: dataclasses.Field[Any]) -> Kind:
    kind: Kind = field.metadata["kind"]
    return kind


def references(options: Any, resource: Resource) -> dict[str, Any]:
    """Return the value of each option that refers to such a resource and is not None, by the option's name."""
    keys = [field.name for field in dataclasses.fields(options) if kind_of(field).refers_to is resource]
    return {key: value for key in keys if (value := getattr(options, key)) is not None}


def flag(field_name: str) -> str:
    return "--" + field_name.replace("_", "-")


def check(options: Any) -> None:
    """Replace each value of a frozen options object with its checked form."""
    for field in dataclasses.fields(options):
        kind, value = kind_of(field), getattr(options, field.name)
        try:
            object.__setattr__(options, field.name, field.default if value is None else kind.convert(value))
        except (ValueError, TypeError, LookupError, click.BadParameter):
            raise InputError(f"{flag(field.name)} must be {kind.expects}; got {value!r}.") from None


def is_given(options: Any, key: str) -> bool:
    """Whether the option has a value other than its default. A frame is never compared."""
    value, default = getattr(options, key), getattr(type(options), key)
    return value != default and value != () if isinstance(value, str | int | float | tuple | None) else True


def as_command(options: Any, **changes: Any) -> str:
    """Write the command line that runs with these options and changes. The word FILE stands in for a frame."""
    words = ["basketry", options.command]
    for field in dataclasses.fields(options):
        value, kind = changes.get(field.name, getattr(options, field.name)), kind_of(field)
        if value is None or not (field.name in changes or is_given(options, field.name)):
            continue
        members = _as_sequence(value)
        texts = [str(each) if isinstance(each, str | float | int | os.PathLike) else "FILE" for each in members]
        if kind.metavar == COLUMNS.metavar:
            texts = [join_names(texts)]
        for each in texts:
            if field.kw_only:
                words.append(flag(field.name))
            if kind is not SWITCH:
                words.append(redacted(each))
    return " ".join(map(quote, words))


def as_flags(values: Mapping[str, Any]) -> str:
    """Write options whose values are text, or several columns, as they are typed. `--null` is given once for each."""
    words = []
    for key, value in values.items():
        members = list(map(str, _as_sequence(value)))
        texts = [join_names(members)] if isinstance(value, list | tuple) and key != "null" else members
        words += [f"{flag(key)} {quote(redacted(each))}" for each in texts]
    return " ".join(words)


def quote(word: str) -> str:
    """Quote a word for a shell. Double quotes are easier to read around SQL that has single ones."""
    if "'" in word and not re.search(r"[$`\\!]", word):
        return '"' + word.replace('"', r"\"") + '"'
    return shlex.quote(word)


def names(value: Names) -> tuple[str, ...]:
    """Parse a sequence of names, or text such as `A,B`. A name that holds a comma goes in double quotes."""
    parts = next(csv.reader([value], skipinitialspace=True)) if isinstance(value, str) else value or ()
    return tuple(dict.fromkeys(_text(part).strip() for part in parts))


def join_names(given: Sequence[str]) -> str:
    """Join names into the text that `names` parses."""
    return ",".join(f'"{each}"' if "," in each else each for each in given)


def byte_count(value: str) -> int:
    """Parse a size such as 2GB or 1.5GiB."""
    match = re.fullmatch(r"(\d+\.?\d*) *([MGT])(I?)B?", value.strip().upper())
    if not match:
        raise ValueError(value)
    return int(float(match[1]) * (1024 if match[3] else 1000) ** (" KMGT".index(match[2])))


def whole(least: int, most: int | None = None) -> Kind:
    # Going through text refuses 2.5 and True, which int() would let in.
    checker = click.IntRange(least, most or 2**62)
    expects = f"a whole number from {least} to {most:,}" if most else f"a whole number, {least} or more"
    return Kind("N", expects, lambda value: checker(str(value)))


def number(expects: str, **limits: Any) -> Kind:
    checker = click.FloatRange(**limits)
    return Kind("X", expects, lambda value: _require(math.isfinite, checker(str(value))))


def choice(*values: str) -> Kind:
    return Kind("|".join(values), "one of " + ", ".join(values), click.Choice(values, case_sensitive=False))


def text(metavar: str, expects: str = "some text", test: Callable[[str], object] = bool) -> Kind:
    return Kind(metavar, expects, lambda value: _require(test, _text(value)))


def _text(value: object) -> str:
    if not isinstance(value, str | int) or isinstance(value, bool) or not str(value).strip(" ") or "\0" in str(value):
        raise ValueError(value)
    return str(value).encode().decode()


def _items(value: Names) -> tuple[str, ...]:
    """Parse item names, and give them the Unicode normal form that stored items have."""
    return tuple(unicodedata.normalize("NFC", item) for item in names(value))


def _null_markers(value: Names) -> tuple[str, ...]:
    """Parse the texts that stand for a missing value. An empty one says that only an empty cell is missing."""
    return tuple(_text(each).strip() if each != "" else "" for each in _as_sequence(value))


def _as_sequence(value: Any) -> Sequence[Any]:
    return value if isinstance(value, list | tuple) else [value]


def path(metavar: str, expects: str, refers_to: Resource | None = None) -> Kind:
    """Make the kind for a path or an address, which is given as text or as a path object."""

    def convert(value: object) -> str:
        return _text(os.fspath(value) if isinstance(value, os.PathLike) else value)

    return Kind(metavar, expects, convert, refers_to=refers_to)


def _require(test: Callable[[Any], object], value: Any) -> Any:
    if not test(value):
        raise ValueError(value)
    return value


class _Absent(str):
    """The type of `ABSENT`: an empty string, and so false, that prints as `none`."""

    def __str__(self) -> str:
        return "none"


# The user has said that there is none, as in --customer none. None only means that it was not given.
ABSENT = _Absent()


def or_none(kind: Kind) -> Kind:
    """Let a kind accept `none` too, which stops the value from being detected or taken from the last load."""

    def convert(value: Any) -> Any:
        return ABSENT if isinstance(value, _Absent) or value == "none" else kind.convert(value)

    return dataclasses.replace(kind, convert=convert)


SWITCH = Kind("", "true or false", lambda value: _require(lambda _: isinstance(value, bool), value))
COLUMN = text("COL", "a column name")
COLUMNS = Kind("COL[,COL]", "column names, with commas between", names)
ITEMS = Kind("ITEM", "item names", lambda value: _items(_as_sequence(value)), repeats=True)
ITEM_LIST = Kind("ITEM[,ITEM]", "item names, with commas between", _items)
NULL_MARKERS = Kind("TEXT", "text", _null_markers, repeats=True)
SQL = Kind("SQL", "SQL text", _text, refers_to=Resource.SQL)
# A file that is neither a step's input nor its output, such as the database.
FILE = path("FILE", "a file name")
INPUT_FILE = path("FILE", "a file name", Resource.INPUT)
OUTPUT_FILE = path("FILE", "a file name", Resource.OUTPUT)
# These may be frames, so they are checked only when they are read.
TABLE = Kind("FILE", "a file or a frame", lambda value: value, refers_to=Resource.INPUT)
SOURCE = Kind("SOURCE", "a source", lambda value: value, repeats=True, refers_to=Resource.INPUT)
LOOKUPS = dataclasses.replace(SOURCE, metavar="TABLE[:COLS[=SOURCE_COLS]]", refers_to=Resource.LOOKUP)
