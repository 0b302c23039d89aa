"""Writes every analysis as one HTML file that needs nothing else."""

import base64
import hashlib
import json
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from pipeline.errors import InputError
from pipeline.reporting.charts.base import colour
from pipeline.reporting.data import history
from pipeline.reporting.data.analysis import StoredAnalysis
from pipeline.reporting.html import outline, templates
from pipeline.reporting.limits import ReportLimits
from pipeline.results.catalog import Catalog
from pipeline.results.database import fold_case
from pipeline.results.workspace import Workspace
from pipeline.text import counted, listed, size
from pipeline.version import __version__

# Shares of the limits on rules, points and items, tried in turn until the file fits.
_SHARES = (1, 2 / 3, 1 / 3, 1 / 10, 0)
# They run as one script, so each can use what the earlier ones declare.
_SCRIPTS = (
    *("common.js", "address.js", "search.js", "paging.js", "takeaway.js"),
    *("lists.js", "groups.js", "rules.js", "table.js", "lookup.js", "charts.js", "navigation.js"),
)


def write_report(workspace: Workspace, name: str, output: Path) -> None:
    """Report on the analysis of this name or, under the default name, on all of them."""
    draft, limits = workspace.output(output), ReportLimits()
    with workspace.reading(name) as stored:
        if later := sorted(each for each in stored.replaced if not each.startswith("_")):
            workspace.progress.notice(f"Left out of the report, as a later run has replaced them: {listed(later)}.")
        analyses = [StoredAnalysis(workspace.engine, each) for each in _choose_analyses(workspace, stored)]
        with workspace.progress.step("report") as step:
            warnings = list(history.stale_warnings(analyses))
            page = render_report(analyses, warnings, workspace.db.name if workspace.db else "", limits)
            draft.write_bytes(page)
            step.detail = f"{listed(each.stored.schema for each in analyses)}, {size(len(page))}"
    for warning in warnings:
        workspace.progress.notice(warning)
    if len(page) > limits.file_bytes:
        workspace.progress.notice(
            f"The report takes {size(len(page))}, with {counted(len(analyses), 'schema')} in it. "
            "For a smaller file, choose one analysis with --name."
        )


def render_report(analyses: list[StoredAnalysis], warnings: list[str], database: str, limits: ReportLimits) -> bytes:
    """Render the page, with fewer and fewer rules, points and items until it fits, or can shrink no more."""
    for share in _SHARES:
        sections = outline.sections(analyses, limits.scaled(share * outline.share_of_limits(analyses)))
        if len(page := _render_page(sections, warnings, database).encode()) <= limits.file_bytes:
            break
    return page


def _choose_analyses(workspace: Workspace, stored: Catalog) -> list[Catalog]:
    """List the analyses to show, with `main` first, or say why there are none."""
    schemas = {folded: entry.schema for (folded, _), entry in stored.entries.items()}
    every = [
        stored if folded == fold_case(stored.schema) else replace(stored, schema=schemas[folded], replaced=set())
        for folded in sorted(schemas, key=lambda folded: (folded != "main", folded))
    ]
    available = list(filter(outline.has_results, every))
    remedy = "Run `basketry rules` or `basketry cluster` first, or name another database with --db."
    if not available and workspace.db and not workspace.db.exists():
        raise InputError(f"There is no database {workspace.db} to report on. {remedy}")
    if not available:
        raise InputError(f"{workspace.db or 'This result'} has no analysis to report on. {remedy}")
    if chosen := [each for each in available if stored.schema.lower() in ("main", each.schema.lower())]:
        return chosen
    raise InputError(
        f"There is no analysis named {stored.schema!r}. Leave out --name to report on all, or choose one of: "
        f"{listed(each.schema for each in available)}."
    )


def _render_page(sections: list[outline.ReportSection], warnings: list[str], database: str) -> str:
    ours = "".join((templates.DIRECTORY / file).read_text(encoding="utf-8") for file in _SCRIPTS)
    # A browser hashes a script after it has turned every line ending into a line feed.
    scripts = [script.replace("\r\n", "\n") for script in (get_plotlyjs(), f'"use strict";\n{{\n{ours}}}\n')]
    return templates.render(
        "report.html",
        sections=sections,
        warnings=warnings,
        database=database,
        written_at=datetime.now(UTC),
        version=__version__,
        scripts=scripts,
        hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
        figure_json=_figure_json,
        colour=colour,
        settings=history.settings,
    )


def _figure_json(figure: go.Figure | None) -> object:
    return None if figure is None else json.loads(figure.to_json())
