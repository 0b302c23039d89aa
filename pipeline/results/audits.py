"""Checks on a finished result. Each is a query in `sql/audits/` that returns the rows that are wrong."""

from pipeline.errors import BasketryError
from pipeline.results.tables import TABLES
from pipeline.results.workspace import Workspace
from pipeline.statements import load, sql


def run(workspace: Workspace, schema: str, *audits: str, rows: int = 0) -> None:
    """In an audit, `$rules` and the like are the staged tables, a bare name is a working table, and `$rows` is
    how many rows were clustered."""
    tables = {table: workspace.staged_only(schema)[table] for table in TABLES}
    for audit in audits:
        query = sql("SELECT * FROM (\n$audit\n) AS bad LIMIT 1", audit=load(f"audits/{audit}", rows=rows, **tables))
        for row in workspace.engine.rows(query):
            raise BasketryError(
                f"The result failed the audit {audit}, at {row}, so nothing was stored. "
                "This is a fault in basketry: please report it, with the command."
            )
