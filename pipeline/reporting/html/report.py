"""`report`: every analysis as one HTML file that needs nothing else."""

import base64
import dataclasses
import hashlib
import json
from datetime import UTC, datetime
from pathlib import Path

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from pipeline.errors import InputError
from pipeline.reporting.charts.base import colour
from pipeline.reporting.data import staleness
from pipeline.reporting.html import outline, templates
from pipeline.results.catalog import Catalog
from pipeline.results.database import key
from pipeline.results.workspace import Workspace
from pipeline.text import counted, listed, size
from pipeline.version import __version__

# What most mail servers let through.
MOST_BYTES = 10_000_000
# Shares of the usual numbers of rules and points, tried in turn until the file fits.
_ROOMS = (1, 1 / 3, 1 / 10, 0)
# They run as one script, so each can use what the earlier ones declare.
_SCRIPTS = ("common.js", "search.js", "takeaway.js", "table.js", "lookup.js", "charts.js", "page.js")


def write_report(workspace: Workspace, analysis: str, output: Path) -> None:
    draft = workspace.output(output)
    with workspace.reading(analysis) as stored:
        if later := sorted(each for each in stored.replaced if not each.startswith("_")):
            workspace.progress.notice(f"Left out of the report, as a later run has replaced them: {listed(later)}.")
        chosen = _chosen(workspace, stored)
        with workspace.progress.step("report") as step:
            warnings = staleness.warnings(workspace.engine, chosen)
            page = _fitted(workspace, chosen, warnings)
            draft.write_bytes(page)
            step.detail = f"{listed(each.schema for each in chosen)}, {size(len(page))}"
    for warning in warnings:
        workspace.progress.notice(warning)
    if len(page) > MOST_BYTES:
        workspace.progress.notice(
            f"The report takes {size(len(page))}, with {counted(len(chosen), 'schema')} in it. "
            "For a smaller file, choose one analysis with --name."
        )


def _chosen(workspace: Workspace, stored: Catalog) -> list[Catalog]:
    """The analyses to show: under the default name all of them, and under any other only that one."""
    schemas = {at[0]: entry.schema for at, entry in stored.entries.items()}
    every = [
        stored if at == key(stored.schema, "")[0] else dataclasses.replace(stored, schema=schemas[at], replaced=set())
        for at in sorted(schemas, key=lambda at: (at != "main", at))
    ]
    found = list(filter(outline.has_results, every))
    remedy = "Run `basketry rules` or `basketry cluster` first, or name another database with --db."
    if not found and workspace.db and not workspace.db.exists():
        raise InputError(f"There is no database {workspace.db} to report on. {remedy}")
    if not found:
        raise InputError(f"{workspace.db or 'This result'} has no analysis to report on. {remedy}")
    if chosen := [each for each in found if stored.schema.lower() in ("main", each.schema.lower())]:
        return chosen
    raise InputError(
        f"There is no analysis named {stored.schema!r}. Leave out --name to report on all, or choose one of: "
        f"{listed(each.schema for each in found)}."
    )


def _fitted(workspace: Workspace, chosen: list[Catalog], warnings: list[str]) -> bytes:
    for room in _ROOMS:
        parts = outline.parts(workspace.engine, chosen, room)
        if len(page := _page(parts, warnings, workspace.db.name if workspace.db else "").encode()) <= MOST_BYTES:
            break
    return page


def _page(parts: list[outline.Part], warnings: list[str], database: str) -> str:
    own = "".join((templates.DIRECTORY / file).read_text(encoding="utf-8") for file in _SCRIPTS)
    # A browser hashes a script after it has turned every line ending into a line feed.
    scripts = [script.replace("\r\n", "\n") for script in (get_plotlyjs(), f'"use strict";\n{{\n{own}}}\n')]
    return templates.render(
        "report.html",
        outline=parts,
        warnings=warnings,
        database=database,
        written_at=datetime.now(UTC),
        version=__version__,
        scripts=scripts,
        hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
        plain_data=_plain_data,
        colour=colour,
    )


def _plain_data(figure: go.Figure | None) -> object:
    return None if figure is None else json.loads(figure.to_json())
