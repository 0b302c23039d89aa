"""Loads text files and workbooks, whose cells have no types, into one table of text."""

import glob
import itertools
import re
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import InputError, StatementError
from pipeline.sources.columns import FILE, RAW, LoadedRows, Needs, Rows, check_unique
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import decoding, delimited, header
from pipeline.sources.formats.delimited import ITEMS, Structure
from pipeline.sources.readers import Reader
from pipeline.sources.source import Dialect, Source
from pipeline.sources.values import numbers
from pipeline.statements import Sql, Value, aliased, all_of, cast, joined, load, name, sql
from pipeline.text import fold

_DOTTED_DATE = re.compile(r"\s*\d\d?\.\d\d?\.(\d\d){1,2}\b")
# A row repeats the header if it has this many of its first names.
_NAMES_TO_COMPARE = 8


@dataclass(frozen=True)
class TextFile:
    file: DataFile
    # Its place in the listing.
    number: int
    structure: Structure
    # A workbook's sheet, which has been written as a regular file already.
    sheet: Path | None = None


def inspect(local: DuckDB, files: Mapping[int, DataFile], source: Source, needs: Needs) -> list[TextFile]:
    """Find the structure of each file, and leave out those that are empty."""
    # With a query, the options name its columns, and those say nothing of a file's header.
    needs, inspected = replace(needs, named=()) if source.query else needs, []
    for number, file in files.items():
        sheet = local.scratch / f"sheet{number}.csv" if file.format == "workbook" else None
        if sheet:
            from pipeline.sources.formats import workbook  # It loads calamine, which few runs need.

            structure = workbook.rewrite(file, source.dialect, needs, sheet, local.spare_memory)
        else:
            structure = delimited.sniff(file, source.dialect, needs)
        if not structure:
            continue
        names = structure.header or ()
        is_numbers = header.is_all_numbers(names) and not needs.is_pivot
        if is_numbers and header.row_with_columns([names], needs.columns) is None:
            raise InputError(
                f"{file} starts with a row of numbers, so it seems to have no header. Add a first row that names the "
                "columns or, if each row is a basket, use --layout list."
            )
        for each in structure.item_cells.left_out:
            local.progress.notice(f"Left out of {file if len(files) == 1 else 'the lists'}: {each}.")
        inspected.append(TextFile(file, number, structure, sheet))
    return inspected


def load_rows(reader: Reader, files: Sequence[TextFile], source: Source, needs: Needs) -> LoadedRows:
    """Copy the needed columns into a working table, as text."""
    columns: dict[str, str] = {}
    for structure in dict.fromkeys(file.structure for file in files):
        columns |= {fold(each): each for each in structure.columns if fold(each) not in columns}
    every = list(columns.values())
    check_unique(needs.usage.mentioned | set(map(fold, needs.columns)), every)
    for file in files:
        _refuse_merged_amounts(file, needs)
    kept = needs.to_load(every)
    loader = _TextLoader(reader, source.dialect, kept, needs.first_rows, has_file_column=len(files) > 1)
    runs = itertools.groupby(files, key=lambda each: (each.structure, loader.can_open(each), each.file.compression))
    for _, run in runs:
        loader.add(list(run))
    types = dict.fromkeys(kept, "VARCHAR[]" if needs.is_ragged else "VARCHAR")
    rows = Rows(sql("SELECT * FROM $raw", raw=working(RAW)), types)
    number = name(FILE) if len(files) > 1 else sql("$n", n=files[0].number)
    clues = partial(_locale_clues, files, source.dialect)
    return LoadedRows(rows, every, is_text=True, file=number, locale_clues=clues)


def scan_options(files: Iterable[Path], delimiter: str, compression: str | None) -> dict[str, Value]:
    paths = [glob.escape(str(path.absolute())) for path in files]  # DuckDB expands globs itself.
    return {"files": paths, "compression": compression or "none", "delimiter": delimiter}


@dataclass
class _TextLoader:
    """Appends the `kept` columns of files to one working table."""

    reader: Reader
    dialect: Dialect
    kept: Sequence[str]
    limit: int | None
    has_file_column: bool
    table: WorkingTable | None = None

    def can_open(self, text: TextFile) -> bool:
        file = text.file
        return self.reader.can_open(file) and not (text.sheet or file.member) and file.compression in (None, "gzip")

    def add(self, files: Sequence[TextFile]) -> None:
        """Load files of one structure in the quickest way that works: where they are, unpacked, or rewritten."""
        structure, copy = files[0].structure, self.reader.engine.local.scratch / "regular.csv"
        may_be_regular, can_open = delimited.may_be_regular(structure, self.dialect), self.can_open(files[0])
        paths = {each.file.local: each.number for each in files}
        if may_be_regular and can_open and self._try_append(paths, structure, files[0].file.compression):
            return
        may_unpack = may_be_regular and not can_open
        for each in files:
            if each.sheet:
                self._append({each.sheet: each.number}, structure)
            elif not (may_unpack and self._try_append({each.file.unpacked(copy): each.number}, structure)):
                self._append({copy: each.number}, delimited.rewrite(each.file, structure, self.dialect, copy))
            (each.sheet or copy).unlink(missing_ok=True)

    def _try_append(self, files: Mapping[Path, int], structure: Structure, compression: str | None = None) -> bool:
        """Append files as the user saved them, and say whether they proved regular."""
        try:
            self._append(files, structure, compression, is_rewritten=False)
        except StatementError:
            return False
        return True

    def _append(
        self,
        files: Mapping[Path, int],
        structure: Structure,
        compression: str | None = None,
        *,
        is_rewritten: bool = True,
    ) -> None:
        number = sql("CAST([$numbers][CAST(file_index AS INTEGER) + 1] AS INTEGER)", numbers=list(files.values()))
        file_column = [aliased(number, FILE)] if self.has_file_column else []
        if structure.header is None:
            query = load(
                "sources/formats/list_rows",
                **scan_options(files, structure.delimiter, compression),
                columns=[aliased(structure.item_cells.items(sql("cells")), ITEMS), *file_column],
                is_rewritten=is_rewritten,
                quote='"' if is_rewritten else "",
                max_line=decoding.MAX_LINE * 4 if is_rewritten else decoding.MAX_LINE,
            )
        else:
            cells = [Sql(f"c{position}") for position in range(len(structure.header))]
            query = load(
                "sources/formats/table_rows",
                scan=self.reader.scan_text(list(files), cells, structure.delimiter, compression),
                columns=[*self._kept_columns(structure, cells), *file_column],
                cells=cells,
                is_header=_is_header(cells, structure.header),
                is_regular=True if is_rewritten else self._fail_if_irregular(cells, structure.delimiter),
            )
        if self.limit:
            query = sql("$query\nLIMIT $limit", query=query, limit=self.limit)
        engine = self.reader.engine
        self.table = engine.append(self.table, query) if self.table else engine.create(RAW, query)

    def _kept_columns(self, structure: Structure, cells: Sequence[Sql]) -> Iterable[Sql]:
        by_name = {fold(column): (column, cell) for column, cell in zip(structure.columns, cells, strict=True)}
        for each in self.kept:
            column, cell = by_name.get(fold(each), (each, cast(None, "VARCHAR")))
            if column in structure.floats:
                cell = sql(r"regexp_replace($x, '^(\s*-?\d+)\.0\s*$', '\1')", x=cell)
            yield aliased(cell, each)

    def _fail_if_irregular(self, cells: Sequence[Sql], delimiter: str) -> Sql:
        """A condition that fails on a row that only the `csv` module can judge, and is true on any other.

        Such a row has a cell that may have swallowed other rows, or that the engine could not decode. The first kind
        holds at least a row's delimiters and a line end, so a shorter cell need not be searched.
        """
        swallowed = "WHEN strlen($x) >= $width AND contains($x, chr(10)) AND contains($x, $delimiter) THEN false"
        tests = [sql(swallowed, x=cell, width=len(cells), delimiter=delimiter) for cell in cells]
        for mark in self.reader.replacement_characters:
            tests += [sql("WHEN contains($x, $mark) THEN false", x=cell, mark=mark) for cell in cells]
        template = "CASE WHEN CASE $tests ELSE true END THEN true ELSE error('not a regular file') END"
        return sql(template, tests=joined(" ", tests))


def _is_header(cells: Iterable[Sql], names: Sequence[str]) -> Sql:
    """A condition that a row repeats the header, as where files were joined. Numbers prove nothing: they are data."""
    pairs = [(cell, text) for cell, text in zip(cells, names, strict=True) if text.strip()][:_NAMES_TO_COMPARE]
    if len(pairs) < 2 or header.is_all_numbers(names):
        return sql("false")
    first = sql("ltrim($cell, $blank) = $text", cell=pairs[0][0], blank="\ufeff ", text=pairs[0][1])
    return all_of([*(sql("$cell = $text", cell=cell, text=text) for cell, text in pairs[1:]), first])


def _locale_clues(files: Sequence[TextFile], dialect: Dialect) -> set[str]:
    """Give what the first rows show of how numbers are written: point, comma, semicolons and dotted dates."""
    clues = set()
    for each in (each for each in files if not each.sheet):
        if each.structure.delimiter == ";":
            clues.add("semicolons")
        rows = header.split(delimited.first_lines(each.file, dialect)[1], each.structure.delimiter)
        for column in zip(*(row for row in rows if len(row) == len(each.structure.columns)), strict=True):
            clues |= numbers.marks_in(column[1:])
            if any(map(_DOTTED_DATE.match, column)):
                clues.add("dotted dates")
    return clues


def _refuse_merged_amounts(text: TextFile, needs: Needs) -> None:
    """A merged cell stands for all of its rows, so one that holds a basket's total would be summed once for each."""
    for option, expression in needs.derived.values():
        for column in text.structure.merged:
            if fold(column) in needs.usage.as_number_or_date and fold(column) in fold(expression):
                raise InputError(
                    f"{option}: {text.file} has cells of {column} merged over several rows, which could be a value for "
                    "each or one for all. Unmerge them, and give each line its own."
                )
