"""What a run notes about its inputs, for a later run to compare. It is published with that run's results."""

import json
from typing import Any

from pipeline.results.database import METADATA_SCHEMA, key_of
from pipeline.results.schema import Table
from pipeline.results.workspace import Workspace
from pipeline.statements import name, sql

JOBS = Table("jobs", "One row per job file, with a fingerprint of its last run. Its columns may change.", ("job",))
DELIVERIES = Table(
    "deliveries",
    "One row per analysis and command, with its source as --require-new last saw it. Its columns may change.",
    ("step",),
)
Fingerprint = dict[str, Any]


def read(workspace: Workspace, table: Table, owner: str) -> Fingerprint | None:
    """Return the last fingerprint of this owner, which is a job or a step, or None if it has none."""
    with workspace.reading("main") as catalog:
        if key_of(METADATA_SCHEMA, table.name) not in catalog.entries:
            return None
        stored, key = name(catalog.catalog, METADATA_SCHEMA, table.name), name(*table.key)
        query = sql("SELECT fingerprint FROM $table WHERE $key = $owner", table=stored, key=key, owner=owner)
        rows = workspace.engine.rows(query, is_shown=False)
    return json.loads(rows[0][0]) if rows else None


def stage(workspace: Workspace, table: Table, owner: str, fingerprint: Fingerprint) -> None:
    """Stage this owner's fingerprint in place of its last, and keep those of the other owners."""
    values = {"key": name(*table.key), "owner": owner}
    rows = sql("SELECT $owner AS $key, $text AS fingerprint", text=json.dumps(fingerprint), **values)
    with workspace.reading("main") as catalog:
        if key_of(METADATA_SCHEMA, table.name) in catalog.entries:
            others = name(catalog.catalog, METADATA_SCHEMA, table.name)
            rows = sql("$row UNION ALL FROM $others WHERE $key <> $owner", row=rows, others=others, **values)
        workspace.stage(METADATA_SCHEMA, table, rows, is_shown=False)
