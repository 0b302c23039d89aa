"""Checks on a finished result. Each is a query in `sql/audits/` that returns the rows that are wrong."""

from pipeline.errors import BasketryError
from pipeline.results.workspace import Workspace
from pipeline.statements import Value, load, sql


def run(workspace: Workspace, audit: str, **inputs: Value) -> None:
    """Run the named audit on these tables, and fail the run if it finds any row."""
    query = sql("SELECT * FROM (\n$audit\n) AS bad LIMIT 1", audit=load(f"audits/{audit}", **inputs))
    if bad_rows := workspace.engine.rows(query):
        raise BasketryError(
            f"The result failed the audit {audit}, at {bad_rows[0]}, so nothing was stored. "
            "This is a fault in basketry: please report it, with the command."
        )
