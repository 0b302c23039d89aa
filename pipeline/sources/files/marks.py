"""Table formats, which keep beside their files the record of which rows still count. Those files are no source."""

import glob
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.files.file import DataFile

_READ = {"_delta_log": "a Delta table", "metadata/*.metadata.json*": "an Iceberg table"}
TABLE_FORMATS = _READ | {
    ".hoodie": "a Hudi table",
    "snapshot/snapshot-*": "a Paimon table",
    "delete_delta_*": "a transactional Hive table",
    "*-delete.parquet": "a DuckLake table",
    "_spark_metadata": "the output of a Spark stream",
}


def refuse_local(files: Sequence[DataFile]) -> None:
    inner = {file.path.parent for file in files}
    for folder in sorted({above for each in inner for above in (each.resolve() / "_").parents}):
        for mark, what in TABLE_FORMATS.items():
            if next(folder.glob(mark), None) if glob.has_magic(mark) else (folder / mark).is_dir():
                raise refusal(folder, what)


def refuse_remote(top: str, keys: Sequence[str], read: Sequence[str]) -> None:
    """`keys` are all that is below `top`. Above it, only the marks that have a fixed name are looked for."""
    seen, folders = set(map(PurePosixPath, keys)), {above for each in read for above in PurePosixPath(each).parents}
    for above in PurePosixPath(top).parents[:-1]:
        for folder in {mark.partition("/")[0] for mark in TABLE_FORMATS if not glob.has_magic(mark.partition("/")[0])}:
            with suppress(InputError):  # A key may be good for one folder alone.
                seen |= {PurePosixPath(each.path) for each in store.inside(f"s3://{above}/{folder}")}
    for path in sorted(seen | {above for each in seen for above in each.parents}):
        for mark, what in TABLE_FORMATS.items():
            if path.match(mark) and (table := path.parents[mark.count("/")]) in folders:
                raise refusal(f"s3://{table}", what)


def refusal(place: str | Path, what: str, *, is_on_spark: bool = False) -> InputError:
    remedy = "basketry does not read that format. Export its current rows to Parquet or, from Python, pass a frame."
    if what in _READ.values():
        remedy = "On Spark, give it as a catalog --table." if is_on_spark else "Give that folder as the only source."
    return InputError(f"{place} is {what}, whose files may hold rows that no longer count. {remedy}")
