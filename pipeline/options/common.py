"""The options that commands share: where results live, how much of the machine to use, and how to read a source."""

import dataclasses
import io
import os
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

from pipeline.errors import InputError
from pipeline.options import fields
from pipeline.options.fields import SOURCE, SQL, SWITCH, Kind, Names, choice, option, or_none, text, whole

DEFAULT_DB = "basketry.duckdb"
# No result depends on these options.
INCIDENTAL = ("quiet", "show_sql", "threads", "memory_limit", "db")
RESERVED_NAMES = ("temp", "system", "memory", "information_schema", "pg_catalog")
DELIMITER_WORDS = {"tab": "\t", "\\t": "\t", "space": " "}
ITEM_DELIMITER_WORDS = DELIMITER_WORDS | {"newline": "\n", "\\n": "\n"}


def _is_zone(name: str) -> bool:
    import zoneinfo

    return name.lower() in map(str.lower, zoneinfo.available_timezones())


def _delimiter(value: object) -> str:
    """Check a delimiter of cells, and replace a space or a tab with its name, which is easier to see."""
    word = {" ": "space", "\t": "tab"}.get(str(value), str(value))
    if word not in DELIMITER_WORDS and (len(word) != 1 or word in '"\r\n\0'):
        raise ValueError(value)
    return word


DELIMITER = Kind("CHAR", "one character, tab or space", _delimiter)


def _item_delimiter(value: object) -> str:
    if not isinstance(value, str) or not value or "\0" in value:
        raise ValueError(value)
    return {" ": "space", "\t": "tab", "\n": "newline"}.get(value, value)


ITEM_DELIMITER = Kind("TEXT", "some text, tab, space or newline", _item_delimiter)


@dataclass(frozen=True)
class Options:
    """The options of every command. Each is checked and normalised when the object is made."""

    command: ClassVar[str]
    # For `--help`: the heading that it stands under, and the arguments of an example.
    topic: ClassVar[str] = "Other"
    example: ClassVar[str] = ""

    db: str | os.PathLike[str] | None = option(None, fields.FILE, f"The results database. [default: {DEFAULT_DB}]")
    name: str = option(
        "main",
        text("NAME", "a letter, then letters, digits, _ or -", re.compile(r"[^\W\d_][\w-]*").fullmatch),
        "A name for this analysis, and for the schema that holds its tables.",
    )
    memory_limit: str | None = option(
        None,
        text("SIZE", "a size of 200MB or more, such as 2GB", lambda value: fields.byte_count(value) >= 2e8),
        "The most memory to use, such as 2GB. [default: 80% of the machine's]",
    )
    threads: int | None = option(None, whole(1), "The most threads to use. [default: every core]")
    timezone: str | None = option(
        None,
        text("ZONE", "a time zone, such as Europe/Paris or UTC", _is_zone),
        "The shop's time zone, for times that are written with a zone. [default: the machine's]",
    )
    show_sql: bool = option(False, SWITCH, "Print each statement as it runs.")
    quiet: bool = option(False, SWITCH, "No progress and no summary.")

    def __post_init__(self) -> None:
        fields.check(self)
        if self.name.lower() in RESERVED_NAMES:
            raise InputError(f"--name {self.name} is a name that DuckDB keeps for itself. Choose another.")
        if self.db and self.name.lower() == catalog_name(Path(self.db)).lower():
            raise InputError(
                f"--name {self.name} is also the name of the database file, which DuckDB would find ambiguous. "
                "Choose another --name."
            )
        self.check_together()

    @property
    def common_options(self) -> dict[str, Any]:
        """The values that were given for the options of every command, which are this class's own fields."""
        keys = [field.name for field in dataclasses.fields(Options)]
        return {key: getattr(self, key) for key in keys if fields.is_given(self, key)}

    @property
    def named_tables(self) -> list[tuple[str, str]]:
        """The schema and name of each stored table that an option asks to read. A bare name's schema is empty."""
        return []

    @property
    def is_stored(self) -> bool:
        """Whether this call's results go into tables."""
        return True

    @property
    def needs_database(self) -> bool:
        """Whether this call has nothing to work on but stored tables."""
        return True

    @property
    def uses_loaded_sales(self) -> bool:
        """Whether this call reads the sales that `load` stored."""
        return False

    @property
    def is_standalone(self) -> bool:
        """Whether this call does without the stored results that its command otherwise builds on."""
        return False

    def check_together(self) -> None:
        """Refuse options that are each in range, but do not go together."""


@dataclass(frozen=True)
class SourceOptions(Options):
    """The options of a command that reads rows from files, a frame or a database."""

    source: Any = option(
        None, SOURCE, "Files, folders or tables, here or at s3://, or a postgresql:// URL.", positional=True
    )
    table: str | None = option(None, text("NAME"), "The table to read from a database.")
    query: str | None = option(None, SQL, "A SELECT to read. It sees files as the table `source`.")
    where: str | None = option(None, or_none(SQL), 'Keep only these rows, such as "Quantity > 0".')
    encoding: str | None = option(
        None,
        text("CODEC", "the name of a text encoding, such as cp1252", lambda name: io.TextIOWrapper(io.BytesIO(), name)),
        "The encoding of text files. [default: UTF-8]",
    )
    delimiter: str | None = option(
        None, DELIMITER, "What separates the cells of text files. [default: found from the file]"
    )
    decimal: str | None = option(None, choice(".", ","), "The decimal mark. [default: found from the column]")
    date_format: str | None = option(
        None,
        text("FORMAT", "a strptime format, such as %d/%m/%Y", lambda value: "%" in value),
        "How dates are written, such as %d/%m/%Y. [default: found from the column]",
    )
    null: Names = option(
        None,
        fields.NULL_MARKERS,
        "What stands for a missing value. Repeat for several. [default: NA, NULL and the like, in keys]",
    )
    skip_rows: int | None = option(None, whole(0), "Rows to pass over at the top of each file.")
    sheet: str | None = option(None, text("NAME"), "The workbook's sheet, by name or by number from 1.")

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.table and self.query:
            raise InputError("Give --table or --query, not both.")

    @property
    def named_tables(self) -> list[tuple[str, str]]:
        return [split_table_name(self.table)] if self.table else []

    @property
    def is_dataframe(self) -> bool:
        """Whether the source is a Spark DataFrame."""
        return type(self.source).__module__.startswith("pyspark.")

    @property
    def needs_database(self) -> bool:
        return self.source is None and self.has_source

    @property
    def has_source(self) -> bool:
        return self.source is not None or bool(self.table or self.query)


def typed_db(options: Options) -> str | None:
    """Give the value of `--db` for a command that the user is to type, which is None for the default."""
    return None if options.db in (None, DEFAULT_DB) else str(options.db)


def split_table_name(table: str) -> tuple[str, str]:
    """Split a name such as `shop."Sales"` into its schema, which may be empty, and its table."""
    schema, _, table = table.replace('"', "").rpartition(".")
    return schema, table


def catalog_name(db: Path) -> str:
    """Return the name under which a DuckDB client opens this file."""
    stem = db.name.lstrip(".").split(".")[0]
    return f"{stem}_db" if stem.lower() in ("", "main", *RESERVED_NAMES) or stem.startswith("_") else stem
