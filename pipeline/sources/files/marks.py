"""Refuses the data files of a table format, such as Delta, since only its log says which of their rows still count."""

import glob
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path, PurePosixPath

from pipeline import store
from pipeline.errors import InputError
from pipeline.sources.files.file import DataFile

# Each format is known by a marker: a file or a folder that it keeps in the table's own folder.
_SUPPORTED = {"_delta_log": "a Delta table", "metadata/*.metadata.json*": "an Iceberg table"}
TABLE_FORMATS = _SUPPORTED | {
    ".hoodie": "a Hudi table",
    "snapshot/snapshot-*": "a Paimon table",
    "delete_delta_*": "a transactional Hive table",
    "*-delete.parquet": "a DuckLake table",
    "_spark_metadata": "the output of a Spark stream",
}


def refuse_local(files: Sequence[DataFile]) -> None:
    """Look for a marker in every folder above the files that could be a table's."""
    parents = {file.path.parent for file in files if file.suffix in (".parquet", ".orc", ".avro", "")}
    for folder in sorted({above for each in map(Path.resolve, parents) for above in (each, *each.parents)}):
        for marker in TABLE_FORMATS:
            if next(folder.glob(marker), None) if glob.has_magic(marker) else (folder / marker).is_dir():
                raise table_error(folder, marker)


def refuse_remote(root: str, objects: Sequence[store.S3Object], matches: Sequence[store.S3Object]) -> None:
    """Look for a marker above the matches: among the objects below `root` and, if it has a fixed name, further up."""
    keys = {PurePosixPath(each.key) for each in objects}
    folders = {above for each in matches for above in PurePosixPath(each.key).parents}
    fixed_names = [name for marker in TABLE_FORMATS if not glob.has_magic(name := marker.partition("/")[0])]
    for above in PurePosixPath(root).parents[:-1]:
        for name in fixed_names:
            with suppress(InputError):  # An access key may be good for one folder alone.
                keys |= {PurePosixPath(each.path) for each in store.list_folder(f"s3://{above}/{name}")}
    for path in sorted(keys | {above for each in keys for above in each.parents}):
        for marker in TABLE_FORMATS:
            if path.match(marker) and (table := path.parents[marker.count("/")]) in folders:
                raise table_error(f"s3://{table}", marker)


def table_error(place: str | Path, marker: str, *, is_on_spark: bool = False) -> InputError:
    remedy = "basketry does not read that format. Export its current rows to Parquet or, from Python, pass a frame."
    if marker in _SUPPORTED:
        remedy = "On Spark, give it as a catalog --table." if is_on_spark else "Give that folder as the only source."
    return InputError(f"{place} is {TABLE_FORMATS[marker]}, whose files may hold rows that no longer count. {remedy}")
