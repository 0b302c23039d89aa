"""Tells a file's format from its first bytes and, where its name leaves doubt, whether it is data or a note."""

import re
import zipfile
from collections.abc import Sequence
from dataclasses import replace

from pipeline.errors import InputError
from pipeline.results.database import is_database
from pipeline.sources.files.file import DataFile, compression_of
from pipeline.sources.source import Dialect
from pipeline.text import fold

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".psv", ".dat", ".basket"), "text"),
    **dict.fromkeys((".parquet", ".parq", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm", ".xlsb", ".ods"), "workbook"),
    # Many programs give this ending to text, and a real one is known by its first bytes.
    ".xls": "text",
    ".zip": "zip",
}
_MAGIC_NUMBERS = {
    "parquet": rb"PAR1[\x00-\x1f]",
    "arrow": rb"ARROW1\x00|\xff\xff\xff\xff",
    "workbook": rb"\xd0\xcf\x11\xe0",
    "zip": rb"PK(\x03\x04|\x05\x06)",
}
_AS_A_TABLE = "Export its rows as CSV or Parquet"
_UNSUPPORTED = {
    rb"SQLite format": f"a SQLite database. {_AS_A_TABLE}",
    rb"ORC[\x00-\x1f]": f"an ORC file. {_AS_A_TABLE}",
    rb"Obj\x01": f"an Avro file. {_AS_A_TABLE}",
    rb"RD[ABX][23]\n|X\n\x00\x00\x00": f"one of R's own files. {_AS_A_TABLE}",
    rb"\x80[\x02-\x05]": f"a Python pickle. {_AS_A_TABLE}",
    rb"%PDF-": f"a PDF file. {_AS_A_TABLE}",
    rb"7z\xbc\xaf|Rar!\x1a|(?s:.{257})ustar[\x00 ]": "an archive of a kind that basketry does not open. Unpack it",
    rb"(?i)(\xef\xbb\xbf)?\s*<(\?xml|!doctype|html|table)": f"HTML or XML. {_AS_A_TABLE}",
    rb"(?i)(\xef\xbb\xbf)?(%.*\n|\s)*@relation\s": "in Weka's ARFF format. Save it from Weka as CSV",
}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SAMPLE_BYTES = 16_384
# In prose, a comma or a semicolon has a space after it.
_DELIMITED = re.compile(r"[\t|\x01]|[,;](?! |$)")
_TWO_WORDS = re.compile(r"[^\W\d_]{2}\S* +\S*[^\W\d_]")


def identify(file: DataFile) -> DataFile:
    """Give the file with its compression and its format, which is one of `FORMATS`, duckdb, unsupported or empty."""
    if file.remote and file.remote.size and not file.member and file.path.suffix == ".parquet":
        return replace(file, format="parquet")  # To make sure would take a request for each.
    if compression := compression_of(start := file.first_bytes(_SAMPLE_BYTES)):
        file = replace(file, compression=compression)
        start = file.first_bytes(_SAMPLE_BYTES)
    kind = next((kind for kind, magic in _MAGIC_NUMBERS.items() if re.match(magic, start)), None)
    by_name = "json" if file.suffix == ".json" else FORMATS.get(file.suffix, "text")
    if kind == "zip" and (by_name == "workbook" or _is_workbook(file)):
        kind = "workbook"
    elif is_database(start):
        kind = "duckdb"
    elif not start:
        kind = "empty"
    elif not kind and any(re.match(magic, start) for magic in _UNSUPPORTED):
        kind = "unsupported"
    return replace(file, format=kind or ("text" if by_name == "zip" else by_name))


def unsupported_error(file: DataFile) -> InputError:
    start = file.first_bytes(_SAMPLE_BYTES)
    descriptions = (description for magic, description in _UNSUPPORTED.items() if re.match(magic, start))
    return InputError(f"{file} is {next(descriptions, f'in a format that basketry does not read. {_AS_A_TABLE}')}.")


def members(archive: DataFile) -> list[DataFile]:
    if archive.member or archive.compression:
        raise InputError(f"{archive} is a zip archive within another. Unpack it.")
    entries = sorted(_entries(archive), key=lambda entry: entry.filename)
    if any(entry.flag_bits & 1 for entry in entries):
        raise InputError(f"{archive} is a zip archive with a password. Unpack it.")
    return [replace(archive, member=entry.filename, format="") for entry in entries if not entry.is_dir()]


def is_note(file: DataFile, columns: Sequence[str], dialect: Dialect) -> bool:
    """Whether a file that could be anything, such as a .txt, is prose or settings that name none of the columns."""
    if file.format not in ("text", "json"):
        return file.format == "duckdb"
    text = file.first_bytes(_SAMPLE_BYTES).decode(dialect.encoding or "utf-8", errors="replace").replace("\0", "")
    lines = [line for line in text.splitlines()[:200] if line.strip()]
    separators = '[\t;|,"' + re.escape(dialect.delimiter or "") + "]"
    if {fold(cell) for line in lines for cell in re.split(separators, line)} & set(map(fold, columns)):
        return False
    if file.format == "json":
        return bool(columns) or len(lines) < 2 or not all(line.startswith("{") for line in lines)
    undelimited = [line for line in lines if not _DELIMITED.search(line) and (dialect.delimiter or "\t") not in line]
    return 2 * sum(bool(columns or _TWO_WORDS.search(line)) for line in undelimited) > len(lines)


def _is_workbook(file: DataFile) -> bool:
    return not (file.member or file.compression) and any(entry.filename in _WORKBOOK_PARTS for entry in _entries(file))


def _entries(archive: DataFile) -> list[zipfile.ZipInfo]:
    try:
        with archive.as_stored() as file, zipfile.ZipFile(file) as opened:
            return opened.infolist()
    except zipfile.BadZipFile as error:
        raise InputError(f"{archive} is not a whole zip archive ({error}). Copy or export it again.") from None
