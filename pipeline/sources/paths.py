"""From what the user typed to a list of files, each with its format."""

import glob
import os
from collections.abc import Iterable
from pathlib import Path

from pipeline.errors import InputError
from pipeline.text import suggestion

FORMATS = {
    **dict.fromkeys((".csv", ".tsv", ".tab", ".dat"), "text"),
    **dict.fromkeys((".parquet", ".pq"), "parquet"),
    **dict.fromkeys((".jsonl", ".ndjson"), "json"),
    **dict.fromkeys((".arrow", ".arrows", ".feather", ".ipc"), "arrow"),
    **dict.fromkeys((".xlsx", ".xlsm"), "workbook"),
}
_SIGNATURES = {b"PAR1": "parquet", b"ARROW1": "arrow"}
_REFUSED = {
    b"PK\x03\x04": "a zip archive. Unpack it or, if it is a workbook, save it as .xlsx",
    b"\xd0\xcf\x11\xe0": "an old or password-protected workbook. Save it as .xlsx, with no password",
    b"SQLite format": "a SQLite database. Export the table as CSV or Parquet",
}


def are_paths(source: object) -> bool:
    return all(isinstance(each, str | os.PathLike) for each in as_list(source))


def server(source: object) -> str | None:
    """The URL, if the source is a PostgreSQL database."""
    urls = [
        each for each in as_list(source) if isinstance(each, str) and each.startswith(("postgresql://", "postgres://"))
    ]
    if urls and len(as_list(source)) > 1:
        raise InputError("A PostgreSQL database cannot be read together with other sources.")
    return urls[0] if urls else None


def as_list(source: object) -> list[object]:
    return list(source) if isinstance(source, list | tuple) else [source]


def expand(source: object) -> list[Path]:
    """The files that the paths, globs and folders name, each once."""
    files = [file for each in as_list(source) for file in _expand(os.fspath(each))]  # type: ignore[call-overload]
    return list({file.resolve(): file for file in files}.values())


def suffix(path: Path) -> str:
    return Path(path.name.lower().removesuffix(".gz")).suffix


def format_of(path: Path) -> str:
    if suffix(path) == ".json":
        return "json"
    if FORMATS.get(suffix(path), "text") != "text":
        return FORMATS[suffix(path)]
    with path.open("rb") as file:
        start = file.read(16)
    if start[8:12] == b"DUCK" and b"\0" in start[12:]:
        return "duckdb"
    for signature, what in _REFUSED.items():
        if start.startswith(signature):
            raise InputError(f"{path} is {what}.")
    is_binary = b"\0" in start or b"\x15" in start
    return next((kind for mark, kind in _SIGNATURES.items() if is_binary and start.startswith(mark)), "text")


def literal(path: Path) -> str:
    """The path as DuckDB's readers need it, since they expand globs themselves."""
    return glob.escape(str(path.absolute()))


def _expand(pattern: str) -> list[Path]:
    path = Path(pattern).expanduser()
    if path.is_dir():
        return _in_folder(path)
    if path.is_file():
        return [path]
    if path.exists():
        raise InputError(f"{path} is a pipe or a device, which cannot be read twice. Save it to a file first.")
    matches = [Path(match) for match in sorted(glob.glob(str(path), recursive=True))]
    files = [file for match in matches for file in (_data_files(match) if match.is_dir() else [match])]
    if files := [file for file in files if not file.name.startswith("~$")]:
        return files
    if glob.has_magic(pattern):
        raise InputError(f"No file matches {pattern}.")
    beside = [str(other) for other in path.parent.iterdir()] if path.parent.is_dir() else []
    raise InputError(f"There is no file or folder {pattern}.{suggestion(str(path), beside)}")


def _in_folder(folder: Path) -> list[Path]:
    # A .txt beside data files is a note about them; in a folder of nothing else, it is the data.
    if files := _data_files(folder) or _data_files(folder, (".txt", ".json")):
        return files
    raise InputError(f"The folder {folder} holds no data file ({', '.join(FORMATS)}).")


def _data_files(folder: Path, suffixes: Iterable[str] = FORMATS) -> list[Path]:
    """Leaves out hidden files, Spark's bookkeeping and a spreadsheet's lock files."""
    return [
        file
        for file in sorted(folder.rglob("*"))
        if suffix(file) in suffixes
        and file.is_file()
        and not file.name.startswith((".", "~$"))
        and not any(part.startswith((".", "_")) for part in file.relative_to(folder).parts[:-1])
    ]
