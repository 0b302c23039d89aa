"""Text files and workbooks, whose cells have no types, loaded into one table of text."""

import glob
import itertools
import re
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB, working
from pipeline.errors import InputError, StatementError
from pipeline.sources.columns import FILE, RAW, Needs, Part, Rows, Usage, check_unique
from pipeline.sources.files.file import DataFile
from pipeline.sources.formats import decoding, delimited, header, workbook
from pipeline.sources.formats.delimited import ITEMS, Shape
from pipeline.sources.readers import Reader
from pipeline.sources.source import Source
from pipeline.sources.values import numbers
from pipeline.statements import Sql, Value, aliased, all_of, cast, joined, load, name, sql
from pipeline.text import fold

_DOTTED_DATE = re.compile(r"\s*\d\d?\.\d\d?\.(\d\d){1,2}\b")


@dataclass(frozen=True)
class TextFile:
    file: DataFile
    # Its place in the listing.
    number: int
    shape: Shape
    # A regular copy, where one has been written already.
    copy: Path | None = None


def inspect(local: DuckDB, files: Mapping[int, DataFile], source: Source, needs: Needs) -> list[TextFile]:
    """Those of the files that hold anything, with their shapes."""
    wanted, found = [] if source.query else needs.columns, []
    for number, file in files.items():
        copy = local.scratch / f"sheet{number}.csv" if file.format == "workbook" else None
        if copy:
            shape = workbook.regularise(file, source.dialect, needs, wanted, copy, local.spare_memory)
        else:
            shape = delimited.inspect(file, source.dialect, needs, wanted)
        if shape:
            _check_header(file, shape, needs, wanted)
            found.append(TextFile(file, number, shape, copy))
            for each in shape.outline.left_out:
                local.progress.notice(f"Left out of {file if len(files) == 1 else 'the lists'}: {each}.")
    return found


def load_rows(reader: Reader, files: Sequence[TextFile], source: Source, needs: Needs, use: Usage) -> Part:
    """Copy the needed columns into a working table, as text."""
    every: dict[str, str] = {}
    for shape in dict.fromkeys(file.shape for file in files):
        every |= {fold(each): each for each in shape.columns if fold(each) not in every}
    check_unique(use.mentioned | set(map(fold, needs.columns)), every.values())
    for file in files:
        _check_merged(file, needs, use)
    kept = needs.among(every.values(), use.mentioned, takes_all=use.selects_all) or list(every.values())[:1]
    loader = _Loader(reader, source, needs, use, kept, is_numbered=len(files) > 1)
    for _, run in itertools.groupby(files, key=lambda each: (each.shape, loader.can_read(each), each.file.packing)):
        loader.add(list(run))
    rows = Rows(
        sql("SELECT * FROM $raw", raw=working(RAW)), dict.fromkeys(kept, "VARCHAR[]" if needs.is_ragged else "VARCHAR")
    )
    return Part(
        rows,
        list(every.values()),
        is_text=True,
        file=name(FILE) if len(files) > 1 else sql("$n", n=files[0].number),
        signs=_signs(files, source),
    )


def scan_options(files: Iterable[Path], delimiter: str, packing: str | None) -> dict[str, Value]:
    paths = [glob.escape(str(path.absolute())) for path in files]  # DuckDB expands globs itself.
    return {"files": paths, "compression": packing or "none", "delimiter": delimiter}


def _signs(files: Sequence[TextFile], source: Source) -> Callable[[], set[str]]:
    """What the first rows show of how numbers are written: point, comma, semicolons and dotted dates."""

    def look() -> set[str]:
        found = set()
        for each in (each for each in files if not each.copy):
            rows = header.split(delimited.first_lines(each.file, source.dialect)[1], each.shape.delimiter)
            found |= {"semicolons"} if each.shape.delimiter == ";" else set()
            for column in zip(*(row for row in rows if len(row) == len(each.shape.columns)), strict=True):
                found |= numbers.marks_in(column[1:])
                found |= {"dotted dates"} if any(map(_DOTTED_DATE.match, column)) else set()
        return found

    return look


@dataclass
class _Loader:
    reader: Reader
    source: Source
    needs: Needs
    use: Usage
    kept: Sequence[str]
    is_numbered: bool
    made: WorkingTable | None = None

    def can_read(self, each: TextFile) -> bool:
        """Whether the engine could read the file where it is."""
        return (
            self.reader.can_open(each.file)
            and not (each.copy or each.file.member)
            and each.file.packing in (None, "gzip")
        )

    def add(self, files: Sequence[TextFile]) -> None:
        """Files of one shape: as they are if they prove regular, and else through a copy of each."""
        shape, copy = files[0].shape, self.reader.engine.local.scratch / "regular.csv"
        is_regular = delimited.is_regular(shape, self.source.dialect)
        if is_regular and self.can_read(files[0]):
            with suppress(StatementError):
                return self._add({each.file.local: each.number for each in files}, shape, files[0].file.packing)
            is_regular = False
        for each in files:
            if each.copy or not (is_regular and self._add_unpacked(each, copy)):
                regular = shape if each.copy else delimited.regularise(each.file, shape, self.source.dialect, copy)
                self._add({each.copy or copy: each.number}, regular, is_copy=True)
            (each.copy or copy).unlink(missing_ok=True)
        return None

    def _add_unpacked(self, each: TextFile, copy: Path) -> bool:
        with suppress(StatementError):
            self._add({each.file.unpacked(copy): each.number}, each.shape)
            return True
        return False

    def _add(
        self, numbered: Mapping[Path, int], shape: Shape, packing: str | None = None, *, is_copy: bool = False
    ) -> None:
        file = sql("CAST([$numbers][CAST(file_index AS INTEGER) + 1] AS INTEGER)", numbers=list(numbered.values()))
        extra = [aliased(file, FILE)] if self.is_numbered else []
        if shape.header is None:
            common = scan_options(numbered, shape.delimiter, packing)
            longest, quote = (decoding.MAX_LINE * 4, '"') if is_copy else (decoding.MAX_LINE, "")
            picks = [aliased(shape.outline.items(sql("cells")), ITEMS), *extra]
            query = load(
                "sources/formats/ragged_text", **common, wanted=picks, quote=quote, is_copy=is_copy, max_line=longest
            )
        else:
            cells = [sql("c$at", at=position) for position in range(len(shape.header))]
            query = load(
                "sources/formats/delimited_text",
                scan=self.reader.scan_text(list(numbered), cells, shape.delimiter, packing),
                wanted=[*self._picks(shape, cells), *extra],
                cells=cells,
                # Files that were joined end to end repeat their header.
                is_header=_equals(cells, shape.header),
                is_trusted=sql("true")
                if is_copy
                else _is_trusted(cells, shape.delimiter, self.reader.replacement_characters),
            )
        if self.needs.first_rows:
            query = sql("$query\nLIMIT $most", query=query, most=self.needs.first_rows)
        self.made = self.reader.engine.append(self.made, query) if self.made else self.reader.engine.create(RAW, query)

    def _picks(self, shape: Shape, cells: Sequence[Sql]) -> Iterable[Sql]:
        by_name = {fold(column): (column, cell) for column, cell in zip(shape.columns, cells, strict=True)}
        for each in self.kept:
            column, cell = by_name.get(fold(each), (each, cast(None, "VARCHAR")))
            yield aliased(
                sql(r"regexp_replace($x, '^(\s*-?\d+)\.0\s*$', '\1')", x=cell) if column in shape.floats else cell, each
            )


def _is_trusted(cells: Sequence[Sql], delimiter: str, marks: str) -> Sql:
    """Fails on a row that only the `csv` module can judge: one whose cell may have swallowed other rows, or has one
    of the `marks` that the engine puts for bytes that are not UTF-8."""
    doubt = "WHEN contains($x, chr(10)) AND contains($x, $delimiter) THEN false"
    tests = [sql(doubt, x=cell, delimiter=delimiter) for cell in cells]
    tests += [sql("WHEN contains($x, $mark) THEN false", x=cell, mark=mark) for mark in marks for cell in cells]
    return sql(
        "CASE WHEN CASE $tests ELSE true END THEN true ELSE error('not a regular file') END", tests=joined(" ", tests)
    )


def _equals(cells: Iterable[Sql], names: Sequence[str]) -> Sql:
    """Whether a row's first named cells are the header's. Numbers prove nothing: a row of them is data."""
    pairs = [(cell, text) for cell, text in zip(cells, names, strict=True) if text.strip()][:8]
    if len(pairs) < 2 or header.is_all_numbers(names):
        return sql("false")
    tests = [sql("ltrim($cell, $blank) = $text", cell=cell, blank="\ufeff ", text=text) for cell, text in pairs[:1]]
    return all_of([*(sql("$cell = $text", cell=cell, text=text) for cell, text in pairs[1:]), *tests])


def _check_header(file: DataFile, shape: Shape, needs: Needs, wanted: Sequence[str]) -> None:
    names = shape.header or ()
    if header.is_all_numbers(names) and not needs.is_pivot and not header.has_columns([names], wanted):
        raise InputError(
            f"{file} starts with a row of numbers, so it seems to have no header. Add a first row that names the "
            "columns or, if each row is a basket, use --layout list."
        )


def _check_merged(each: TextFile, needs: Needs, use: Usage) -> None:
    """A merged cell stands for all of its rows. One that holds a basket's total would be summed once for each."""
    for option, text in needs.derived.values():
        for column in each.shape.merged:
            if fold(column) in use.as_quantity and fold(column) in fold(text):
                raise InputError(
                    f"{option}: {each.file} has cells of {column} merged over several rows, which could be a value for "
                    "each or one for all. Unmerge them, and give each line its own."
                )
