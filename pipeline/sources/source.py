"""Where rows come from, and how they are written. This is all that a reader knows of a command's options."""

import glob
import os
import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any, Protocol, runtime_checkable

from pipeline import store
from pipeline.errors import InputError
from pipeline.options.common import ITEM_DELIMITER_WORDS, Options, SourceOptions
from pipeline.options.fields import join_names, names
from pipeline.options.sales import SalesOptions
from pipeline.secrets import redacted
from pipeline.sources.columns import LoadedRows, Needs, Usage
from pipeline.sources.delivery import Delivery

_POSTGRES = re.compile(r"(?i)(?:jdbc:)?postgres(?:ql)?(?:\+\w+)?://")
_ADDRESS = re.compile(r"([A-Za-z][\w+.:-]+)://")
# How an address starts when it has lost its scheme or a slash.
_MISTYPED = re.compile(
    r"""(?ix) [\s'"]* (?:
        [a-z][\w+.:-]+ :[/\\]                             # postgresql:/host, and what a Path makes of any URL
        | (?:postgres(?:ql)?|s3) (?:\+\w+)? (?:[:;]|//)   # postgresql:host, postgresql//host
        | /{0,2} [^/:]* : .+ @                            # user:password@host
        | (?://)? (?:[^/:]*@)? [a-z][\w.-]* : \d+ /        # host:5432/database
        | (?://)? (?:[^/:]*@)? \d+ (?:\.\d+){3} : \d+      # 10.0.0.1:5432
    )"""
)
_KEYWORDS = re.compile(r"(?i)(?:^|[\s;])(?:\w*password|pwd|dbname|driver|dsn)\s*=|^\s*(?:host|server)\s*=")


@dataclass(frozen=True)
class Dialect:
    """How a text file or a workbook is laid out. What is None is found from the file."""

    encoding: str | None = None
    delimiter: str | None = None
    skip_rows: int | None = None
    sheet: str | None = None


@dataclass(frozen=True)
class Notation:
    """How values are written. What is None is found from the column."""

    decimal: str | None = None
    date_format: str | None = None
    nulls: tuple[str, ...] | None = None


@dataclass(frozen=True)
class Source:
    """Where to read rows, and which to keep.

    At most one of the first five fields is set. With none, the rows are in the results database or Spark's catalog.
    """

    # Files, folders and globs, on this machine or at s3:// addresses.
    paths: tuple[str, ...] = ()
    # Addresses that only a cluster can read, such as s3a://shop/sales.
    addresses: tuple[str, ...] = ()
    postgres: str | None = field(default=None, repr=False)
    frame: Any = None
    # Gives the needed columns of rows that are in the local engine already, as the loaded sales are.
    rows: Callable[[Needs], LoadedRows] | None = None

    table: str | None = None
    query: str | None = None
    where: str | None = None
    dialect: Dialect = field(default_factory=Dialect)
    notation: Notation = field(default_factory=Notation)
    # The schema of the results database in which a bare table name is looked for.
    schema: str = "main"
    lookups: tuple["Lookup", ...] = ()
    # The columns in which a line takes its basket's value, where it has none.
    fill: tuple[str, ...] = ()
    # If this is set, only the files or days that it chooses are read.
    delivery: Delivery | None = None

    @property
    def is_elsewhere(self) -> bool:
        """Whether it names anything but the results database."""
        return bool(self.paths or self.addresses or self.postgres or self.rows) or self.frame is not None

    @property
    def is_partial(self) -> bool:
        """Whether only some of its files or days have been read."""
        return bool(self.delivery and self.delivery.is_partial)

    def can_push_down(self, use: Usage) -> bool:
        """Whether `--where` may be tested before loading: not with `--null` or `--fill`, nor if it reads `source`."""
        return not (self.notation.nulls or self.fill) and "source" not in use.mentioned

    def for_spark(self) -> "Source":
        """Turn s3:// paths into addresses, since a Spark cluster reads S3 itself."""
        remote = tuple(filter(store.is_remote, self.paths))
        if remote and remote != self.paths:
            raise InputError("--engine spark cannot read files on this machine together with an address.")
        return replace(self, paths=(), addresses=remote) if remote else self


@dataclass(frozen=True)
class Lookup:
    """One `--lookup`: a table to join to the source, and the columns to join on."""

    source: Source
    # The table's join columns, and the source's, in pairs. Both are empty unless the user named them.
    columns: tuple[str, ...] = ()
    source_columns: tuple[str, ...] = ()

    @property
    def text(self) -> str:
        """The value of `--lookup` that would name this table again, from any folder. A frame has none."""
        return f"{self.source.table or store.absolute(self.source.paths[0])}{self.keys}"

    @property
    def keys(self) -> str:
        """The join columns as `--lookup` writes them after the table, such as `:sku=product`."""
        return f":{join_names(self.columns)}={join_names(self.source_columns)}" if self.columns else ""


@runtime_checkable
class _LookupOptions(Protocol):
    """The options of a command that takes `--lookup`."""

    name: str
    lookup: Any
    encoding: str | None


def source_of(options: SourceOptions) -> Source:
    nulls = None if options.null is None else tuple(options.null)
    return parse_source(
        options.source,
        table=options.table,
        query=options.query,
        where=options.where or None,
        dialect=Dialect(options.encoding, character(options.delimiter), options.skip_rows, options.sheet),
        notation=Notation(options.decimal, options.date_format, nulls),
        schema=options.name,
        lookups=lookups_of(options),
        fill=names(options.fill) if isinstance(options, SalesOptions) else (),
    )


def lookups_of(options: Options) -> tuple[Lookup, ...]:
    if not isinstance(options, _LookupOptions) or options.lookup is None:
        return ()
    return tuple(_parse_lookup(each, options) for each in as_list(options.lookup))


def _parse_lookup(given: object, options: _LookupOptions) -> Lookup:
    """A name means a file if there is one, and else a table of the results database."""
    if not isinstance(given, str | os.PathLike):
        return Lookup(Source(frame=given))
    if is_address(text := str(os.fspath(given))) and not store.is_remote(text):
        raise InputError("--lookup takes a file or a table of --db. Export the server's table, or join it in --query.")
    place, keys = split_lookup(text)
    columns, source_columns = (names(each.strip() or None) for each in keys.partition("=")[::2])
    if source_columns and len(columns) != len(source_columns):
        raise InputError(f"--lookup: {keys} needs as many columns before the = as after it, as in a,b=x,y.")
    if os.path.exists(place) or glob.has_magic(place) or os.sep in place:
        return Lookup(Source(paths=(place,), dialect=Dialect(options.encoding)), columns, source_columns or columns)
    return Lookup(Source(table=place, schema=options.name), columns, source_columns or columns)


def split_lookup(text: str) -> tuple[str, str]:
    """Split a value of `--lookup` into the table and the join columns that follow its colon."""
    place, colon, keys = text.rpartition(":")
    return (place, keys) if colon and os.sep not in keys and not os.path.exists(text) else (text, "")


def parse_source(given: object, **rest: Any) -> Source:
    """Make a Source of a path, an address, a list of those, or a frame. `rest` are its other fields."""
    members = as_list(given)
    if given is None or not all(isinstance(each, str | os.PathLike) for each in members):
        return Source(frame=given, **rest)
    places = tuple(str(os.fspath(each)).removeprefix("file://") for each in members)
    if all(store.is_remote(each) or not is_address(each) for each in places):
        return Source(paths=places, **rest)
    if len(places) == 1 and _POSTGRES.match(places[0]):
        return Source(postgres=_POSTGRES.sub("postgresql://", places[0], count=1), **rest)
    # Nothing of the text is repeated, since a password may be anywhere in it.
    if any(is_address(each) and not _ADDRESS.match(each) for each in places):
        raise InputError(
            "What was given as a path looks like a connection string or a mistyped address. Write "
            "postgresql://user@host:port/database, with the password in ~/.pgpass, or s3://bucket/path. "
            "If it is a path, start it with ./"
        )
    if any(map(_POSTGRES.match, places)) or not all(map(is_address, places)):
        raise InputError("A database or another address cannot be read together with other sources.")
    return Source(addresses=places, **rest)


def rereadable(given: Any) -> Any:
    """Give a source that can be read twice. An Arrow stream gives its rows only once, so it is taken into a table."""
    if not hasattr(given, "__arrow_c_stream__") or hasattr(given, "__len__"):
        return given
    import pyarrow

    return pyarrow.table(given)


def is_address(text: str) -> bool:
    """Whether the text is meant for a server, even if mistyped. Taken for a path, it could put a password on disk."""
    if _ADDRESS.match(text):
        return True
    if text.startswith("./") or os.path.isfile(text):
        return False
    has_password = redacted(text) != text and not os.path.isabs(text)
    has_credentials = has_password or (_KEYWORDS.search(text) and "/" not in text[:40])
    return bool(_MISTYPED.match(text) or (has_credentials and not os.path.exists(text)))


def as_list(given: object) -> list[Any]:
    return list(given) if isinstance(given, list | tuple) else [given]


def character(delimiter: str | None) -> str | None:
    """Turn a word such as `tab` into the delimiter that it stands for."""
    return ITEM_DELIMITER_WORDS.get(delimiter or "", delimiter)
