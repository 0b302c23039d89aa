"""Finds the runs that wrote an analysis's present tables, and words their options so that they are safe to share."""

import json
import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any

from pipeline.engines.duck import DuckDB
from pipeline.options.fields import flag
from pipeline.options.sales import thresholds
from pipeline.reporting.wording import shorten
from pipeline.results import versions
from pipeline.results.catalog import Catalog
from pipeline.results.database import HISTORY, key_of
from pipeline.statements import load, name
from pipeline.text import listed

# These say where a run wrote and what it printed, and change no result.
_UNSHOWN = ("db", "name", "quiet", "show_sql")
# These name files or servers.
_LOCATIONS = ("source", "hierarchy", "lookup", "spark", "profile", "names")
_KMEANS_ONLY = ("init", "max_iterations")
_LONGEST_SETTING = 2_000


@dataclass(frozen=True)
class PastRun:
    """A row of `runs`."""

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
        """The options that affected the result, each as its name on the command line and its value."""
        hidden = list(_UNSHOWN)
        if self.parameters.get("method", "kmeans") != "kmeans":
            hidden += _KMEANS_ONLY
        if not self.parameters.get("skip_rows"):
            hidden.append("skip_rows")
        if self.parameters.get("layout") != "attributes":
            hidden.append("bands")
        settings = dict(self.parameters)
        if self.command == "rules":
            support, count, top, by = map(settings.get, ("min_support", "min_count", "top", "by"))
            settings["min_support"], settings["min_count"] = thresholds(
                support, count, has_top=bool(top), has_groups=bool(by)
            )
        return [
            ("source" if option == "source" else flag(option), _format_setting(option, value))
            for option, value in settings.items()
            if value not in (None, [], "") and value is not False and option not in hidden
        ]


def current_runs(engine: DuckDB, stored: Catalog) -> list[PastRun]:
    """List each command's latest run, unless a later command has replaced or removed what it wrote."""
    if HISTORY not in stored.entries:
        return []
    runs = name(stored.catalog, *HISTORY)
    writers = {
        command
        for (schema, table), (_, _, command) in versions.of_tables(engine, runs, stored.touches).items()
        if (schema, table) == key_of(stored.schema, table) and stored.has(table)
    }
    rows = engine.rows(load("reporting/history/latest_runs", runs=runs, schema=stored.schema))
    return [PastRun(command, json.loads(options), *rest) for command, options, *rest in rows if command in writers]


def _format_setting(option: str, value: object) -> str:
    values = [str(each) for each in (value if isinstance(value, list) else [value])]
    text = listed(map(_redact_location, values) if option in _LOCATIONS else values)
    return shorten(" ".join(text.split()), _LONGEST_SETTING)


def _redact_location(text: str) -> str:
    """Name a file without its folders, and a server by its scheme alone, since a report is mailed to others."""
    if url := re.match(r"([A-Za-z][\w+.-]+)://", text):
        return f"{url[1]}://…"
    return re.split(r"[/\\]", text.rstrip("/\\"))[-1]
