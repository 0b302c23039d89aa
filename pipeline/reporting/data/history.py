"""The runs that made an analysis's present tables, and their settings as they may be shown to others."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pipeline.engines.duck import DuckDB
from pipeline.options.fields import flag
from pipeline.options.sales import thresholds
from pipeline.reporting.wording import clipped
from pipeline.results import versions
from pipeline.results.catalog import Catalog
from pipeline.results.database import HISTORY, key
from pipeline.statements import load, name
from pipeline.text import listed

# These say where a run wrote and what it printed, and change no result.
_UNSHOWN = ("db", "name", "quiet", "show_sql")
_PLACES = ("source", "hierarchy", "lookup", "spark", "profile", "names")
_KMEANS_ONLY = ("init", "max_iterations")
_LONGEST_SETTING = 2_000


@dataclass(frozen=True)
class PastRun:
    command: str
    parameters: dict[str, Any]
    started_at: datetime
    seconds: float
    version: str
    rows_read: int
    rows_skipped: int
    rows_without_item: int
    rows_returned: int | None
    run_id: int
    load_id: int | None

    @property
    def settings(self) -> list[tuple[str, str]]:
        """Each option that had a say, by its name on the command line."""
        is_tree = self.parameters.get("method", "kmeans") != "kmeans"
        implied = thresholds(self.parameters) if self.command == "rules" else {}
        unshown = (*_UNSHOWN, *_KMEANS_ONLY * is_tree, *["skip_rows"] * (not self.parameters.get("skip_rows")))
        unshown += ("bands",) * (self.parameters.get("layout") != "attributes")
        return [
            ("source" if option == "source" else flag(option), _shown(option, value))
            for option, value in (self.parameters | implied).items()
            if value not in (None, [], "") and value is not False and option not in unshown
        ]


def behind(engine: DuckDB, stored: Catalog) -> list[PastRun]:
    """Each command's latest run, unless a later command has replaced or removed what it wrote."""
    if HISTORY not in stored.entries:
        return []
    runs, own = name(stored.catalog, *HISTORY), key(stored.schema, "")[0]
    written = versions.of_tables(engine, runs, stored.touches)
    commands = {command for (schema, table), (_, _, command) in written.items() if schema == own and stored.has(table)}
    rows = engine.rows(load("reporting/data/latest_runs", runs=runs, schema=stored.schema))
    return [
        PastRun(command, json.loads(parameters), *rest) for command, parameters, *rest in rows if command in commands
    ]


def options_of(runs: list[PastRun], *commands: str) -> dict[str, Any]:
    """Those of the last run of any of these commands."""
    return next((run.parameters for run in reversed(runs) if run.command in commands), {})


def _shown(option: str, value: object) -> str:
    values = [str(each) for each in (value if isinstance(value, list) else [value])]
    return clipped(" ".join(listed(map(_place, values) if option in _PLACES else values).split()), _LONGEST_SETTING)


def _place(text: str) -> str:
    """A report is mailed, so it names a file without its folders, and a server by its kind alone."""
    if found := re.match(r"([A-Za-z][\w+.-]+)://", text):
        return f"{found[1]}://…"
    return re.split(r"[/\\]", text.rstrip("/\\"))[-1]
