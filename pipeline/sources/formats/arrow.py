"""Loads Arrow IPC files and streams."""

from pipeline.engines.duck import DuckDB, working
from pipeline.engines.failures import blame_input
from pipeline.errors import InputError
from pipeline.sources.files.file import DataFile
from pipeline.statements import Sql, sql


def load_rows(engine: DuckDB, table: str, file: DataFile) -> Sql:
    """Copy the file into a working table of that name, and give a query of it."""
    import pyarrow
    import pyarrow.ipc

    try:
        with pyarrow.OSFile(str(file.unpacked(engine.scratch / "unpacked.arrow"))) as content:
            is_stream = content.read(6) != b"ARROW1"
            content.seek(0)
            if is_stream:
                batches = pyarrow.ipc.open_stream(content)
            else:
                ipc = pyarrow.ipc.open_file(content)
                in_order = map(ipc.get_batch, range(ipc.num_record_batches))
                batches = pyarrow.RecordBatchReader.from_batches(ipc.schema, in_order)
            with blame_input(f"Cannot read {file}"), engine.borrowing(batches) as rows:
                engine.create(table, rows)
    except pyarrow.ArrowException as error:
        raise InputError(f"{file} is not a readable Arrow IPC file ({error}). Export it again.") from None
    return sql("SELECT * FROM $table", table=working(table))
