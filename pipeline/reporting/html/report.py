"""`report`: every analysis as one HTML file that needs nothing else."""

import base64
import dataclasses
import hashlib
import json
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path

import plotly.graph_objects as go
from plotly.offline import get_plotlyjs

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.reporting.data import clustering as cluster_data
from pipeline.reporting.data import history
from pipeline.reporting.data import rules as rule_data
from pipeline.reporting.grid import Grid
from pipeline.reporting.html import templates
from pipeline.reporting.html.sections import clustering, others, rules
from pipeline.results.catalog import Catalog
from pipeline.results.database import key
from pipeline.results.workspace import Workspace
from pipeline.text import counted, listed, size
from pipeline.version import __version__

# What most mail servers let through.
MOST_BYTES = 10_000_000
# Shares of the usual numbers of rules and points, tried in turn until the file fits.
_ROOMS = (1, 1 / 3, 1 / 10, 0)


@dataclass(frozen=True)
class Analysis:
    name: str
    rules: rules.RulesSection | None
    clusters: clustering.ClustersSection | None
    others: list[Grid]
    runs: list[history.PastRun]


def write_report(workspace: Workspace, analysis: str, output: Path) -> None:
    draft = workspace.output(output)
    with workspace.reading(analysis) as stored:
        if later := sorted(each for each in stored.replaced if not each.startswith("_")):
            workspace.progress.notice(f"Left out of the report, as a later run has replaced them: {listed(later)}.")
        chosen = _chosen(workspace, stored)
        with workspace.progress.step("report") as step:
            page = _fitted(workspace, chosen)
            draft.write_bytes(page)
            step.detail = f"{listed(each.schema for each in chosen)}, {size(len(page))}"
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
    found = [each for each in every if _has_rules(each) or _has_clusters(each) or any(map(each.has, others.TABLES))]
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


def _has_rules(stored: Catalog) -> bool:
    return all(map(stored.has, rule_data.TABLES))


def _has_clusters(stored: Catalog) -> bool:
    return all(map(stored.has, cluster_data.TABLES))


def _fitted(workspace: Workspace, chosen: list[Catalog]) -> bytes:
    # Two sections have their full room. More share it, so that the page opens as quickly with many as with few.
    sections = sum(_has_rules(each) + _has_clusters(each) for each in chosen)
    for room in _ROOMS:
        analyses = [_analysis(workspace.engine, each, room * 2 / max(sections, 2)) for each in chosen]
        if len(page := _page(analyses, workspace.db.name if workspace.db else "").encode()) <= MOST_BYTES:
            break
    return page


def _analysis(engine: DuckDB, stored: Catalog, room: float) -> Analysis:
    return Analysis(
        stored.schema,
        rules.build(rule_data.read(engine, stored), room) if _has_rules(stored) else None,
        clustering.build(cluster_data.read(engine, stored), room) if _has_clusters(stored) else None,
        others.build(engine, stored),
        history.behind(engine, stored),
    )


def _page(analyses: list[Analysis], database: str) -> str:
    own = [(templates.DIRECTORY / file).read_text(encoding="utf-8") for file in ("table.js", "charts.js")]
    # A browser hashes a script after it has turned every line ending into a line feed.
    scripts = [script.replace("\r\n", "\n") for script in (get_plotlyjs(), *own)]
    return templates.render(
        "report.html",
        analyses=analyses,
        database=database,
        written_at=datetime.now(UTC),
        version=__version__,
        scripts=scripts,
        hashes=[base64.b64encode(hashlib.sha256(script.encode()).digest()).decode() for script in scripts],
        plain_data=_plain_data,
    )


def _plain_data(figure: go.Figure | None) -> object:
    return None if figure is None else json.loads(figure.to_json())
