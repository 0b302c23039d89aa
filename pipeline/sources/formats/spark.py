"""Reads rows that stay on a Spark cluster: a DataFrame, a catalog table, or files."""

import re
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlparse

from pipeline.engines.duck import working
from pipeline.engines.failures import blame_input
from pipeline.engines.spark import Spark, spark_errors
from pipeline.errors import InputError, StatementError
from pipeline.sources.columns import RAW, LoadedRows, Needs, Rows, name_columns
from pipeline.sources.files import marks
from pipeline.sources.files.file import DataFile
from pipeline.sources.source import Dialect, Source
from pipeline.statements import Sql, aliased, joined, name, sql

# A row of the wrong length, or with a stray quote, fails the read.
_STRICT_CSV = {
    "header": True,
    "escape": '"',
    "multiLine": True,
    "ignoreLeadingWhiteSpace": True,
    "mode": "FAILFAST",
    "unescapedQuoteHandling": "RAISE_ERROR",
    "columnPruning": "false",
}
_DECODED = "coalesce(try_validate_utf8(CAST({0} AS STRING)), hex({0}))"
_UNSIGNED = {"uint8": "short", "uint16": "int", "uint32": "long", "uint64": "decimal(20, 0)", "null": "int"}


def load_rows(spark: Spark, source: Source, needs: Needs) -> LoadedRows:
    """Copy the needed columns of a source that is not on this machine, since it could change between two reads."""
    if source.addresses and source.dialect != Dialect(delimiter=source.dialect.delimiter):
        raise InputError("--encoding, --skip-rows and --sheet need files that this machine can read, not an address.")
    suffixes = {DataFile(Path(each)).suffix for each in source.addresses}
    is_text = bool(suffixes) and suffixes <= {".csv", ".tsv"}
    with blame_input("Cannot read the source"):
        with spark_errors():
            frame = _read_frame(spark, source, is_text=is_text)
            every = name_columns(frame.columns, "The source")
            kept = needs.to_load(every)
            frame = frame.toDF(*(f"c{at}" for at in range(len(every))))
            cells = [_as_plain_string(f"c{at}", frame.dtypes[at][1]) for at in map(every.index, kept)]
            view = spark.named(frame.selectExpr(*cells))
        picks = [aliased(Sql(f"c{every.index(each)}"), each) for each in kept]
        spark.create(RAW, sql("SELECT $picks FROM $view", picks=picks, view=view))
    query = sql("SELECT * FROM $raw", raw=working(RAW))
    if is_text:
        _check_decoded(spark, kept)
    return LoadedRows(Rows(query, dict(zip(kept, spark.columns(query).values(), strict=True))), every, is_text)


def scan_text(spark: Spark, files: Sequence[Path], cells: Sequence[Sql], delimiter: str) -> Sql:
    with spark_errors():
        reader = spark.session.read.schema(", ".join(f"{cell} string" for cell in cells))
        frame = reader.options(sep=delimiter, **_STRICT_CSV).csv(list(map(_escape_glob, files)))
        return _view_with_file_index(spark, frame, files)


def scan_parquet(spark: Spark, files: Sequence[Path], positions: Sequence[int]) -> Sql:
    """Make a view with `c0`, `c1` and so on for the columns at these positions, and `file_index`.

    Spark is told their types. Left to find them, it would fail on a column that it cannot read, even one not needed.
    """
    import pyarrow.parquet
    from pyspark.sql import types

    with pyarrow.parquet.ParquetFile(files[0]) as first:
        fields = first.schema.to_arrow_schema()
        int96 = {each.path for each in first.schema if each.physical_type == "INT96"}
    schema, picks = types.StructType(), []
    for at in positions:
        kind, expression = ("timestamp", "{}") if fields[at].name in int96 else _spark_type(fields[at], files[0])
        schema.add(fields[at].name, types.DataType.fromDDL(kind))
        quoted = f"`{fields[at].name.replace('`', '``')}`"
        picks.append(f"{expression.format(quoted)} AS c{at}")
    with spark_errors():
        frame = spark.session.read.schema(schema).parquet(*map(_escape_glob, files))
        return _view_with_file_index(spark, frame.selectExpr(*picks), files)


def _spark_type(field: Any, file: Path) -> tuple[str, str]:
    """Give the type to read a column as, and the expression that then gives its values."""
    from pyarrow import types
    from pyspark.errors import PySparkException
    from pyspark.sql.pandas.types import from_arrow_type

    kind = field.type.value_type if types.is_dictionary(field.type) else field.type
    if types.is_timestamp(kind) and kind.unit == "ns":
        micros = "(({0} - pmod({0}, 1000)) div 1000)"
        start = "TIMESTAMP_NTZ '1970-01-01 00:00:00'"
        return "long", f"timestamp_micros({micros})" if kind.tz else f"{start} + {micros} * INTERVAL '0.000001' SECOND"
    if types.is_binary(kind) or types.is_large_binary(kind):
        return "binary", _DECODED
    with suppress(PySparkException):
        if not types.is_time(kind):
            return _UNSIGNED.get(str(kind)) or from_arrow_type(kind, prefer_timestamp_ntz=True).simpleString(), "{}"
    raise InputError(f"{file}: Spark cannot read the column {field.name}, of type {kind}. Save it as text.")


def _view_with_file_index(spark: Spark, frame: Any, files: Sequence[Path]) -> Sql:
    from pyspark.sql import functions

    if len(addresses := frame.inputFiles()) < len(files):
        raise StatementError(f"Spark passes over some of {files[0]} and the files beside it, for their names.")
    if len(files) == 1:
        return spark.named(frame.withColumn("file_index", functions.lit(0)))
    index_of = {path.resolve(): at for at, path in enumerate(files)}
    indexes = [index_of[Path(unquote(urlparse(each).path)).resolve()] for each in addresses]
    lookup = spark.session.range(1).select(functions.posexplode(functions.lit(addresses)).alias("at", "address"))
    lookup = lookup.select("address", functions.lit(indexes)[functions.col("at")].alias("file_index"))
    frame = frame.withColumn("address", functions.input_file_name())
    return spark.named(frame.join(lookup.hint("broadcast"), "address", "left"))


def _read_frame(spark: Spark, source: Source, *, is_text: bool) -> Any:
    if source.table and not source.addresses and not spark.session.catalog.tableExists(source.table):
        raise InputError(
            f"Spark's catalog has no table {source.table}. Check its name, and that the session reaches the metastore: "
            "put its hive-site.xml in the folder that SPARK_CONF_DIR names."
        )
    if not source.addresses:
        return spark.session.table(source.table) if source.table else source.frame
    for address in source.addresses:
        refuse_table_format(spark, address)
    # As numbers, store=007 and store=7 would be one.
    with spark.setting("spark.sql.sources.partitionColumnTypeInference.enabled", "false"):
        if not is_text:
            return spark.session.read.parquet(*source.addresses)
        delimiter = source.dialect.delimiter or ("\t" if DataFile(Path(source.addresses[0])).suffix == ".tsv" else ",")
        return spark.session.read.options(sep=delimiter, **_STRICT_CSV).csv(list(source.addresses)).dropna("all")


def refuse_table_format(spark: Spark, address: str) -> None:
    """Refuse the files of a table format at an address that only the cluster can look into."""
    folder = address.partition("*")[0].rpartition("/")[0] if "*" in address else address.rstrip("/")
    for marker in marks.TABLE_FORMATS:
        with suppress(StatementError), spark_errors():  # Spark fails on a path that matches nothing.
            spark.session.read.format("binaryFile").load(f"{folder}/{marker}").inputFiles()
            raise marks.table_error(folder, marker, is_on_spark=True)


def _as_plain_string(column: str, kind: str) -> str:
    if kind == "binary":
        return f"{_DECODED.format(column)} AS {column}"
    return f"CAST({column} AS STRING) AS {column}" if kind.startswith(("char", "varchar", "string ")) else column


def _check_decoded(spark: Spark, columns: Sequence[str]) -> None:
    """Refuse the replacement character that Spark puts for bytes that are not UTF-8. It makes different items one."""
    tests = joined(" OR ", (sql("contains($each, $mark)", each=name(each), mark="\ufffd") for each in columns))
    if rows := spark.rows(sql("SELECT * FROM $raw WHERE $tests LIMIT 1", raw=name(RAW), tests=tests)):
        raise InputError(f"The row {rows[0]} is not UTF-8 text, which is all that Spark reads there. Save it as UTF-8.")


def _escape_glob(path: Path) -> str:
    return re.sub(r"[][{}*?\\]", r"\\\g<0>", str(path.absolute()))
