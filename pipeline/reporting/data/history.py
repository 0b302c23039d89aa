"""Words what the report says of past runs: their options, made safe to share, and which are older than the sales."""

import json
import re
from collections.abc import Iterator
from dataclasses import replace

from pipeline.options.fields import flag
from pipeline.options.sales import thresholds
from pipeline.reporting.data.analysis import Record, StoredAnalysis
from pipeline.reporting.wording import shorten
from pipeline.results.database import HISTORY
from pipeline.sales.loaded import description
from pipeline.sales.schema import LOAD
from pipeline.statements import load, name
from pipeline.text import listed

# These say where a run wrote and what it printed, and change no result.
_UNSHOWN = ("db", "name", "quiet", "show_sql")
# These name files or servers.
_LOCATIONS = ("source", "hierarchy", "lookup", "spark", "profile", "names")
_KMEANS_ONLY = ("init", "max_iterations")
_LONGEST_SETTING = 2_000


def stale_warnings(analyses: list[StoredAnalysis]) -> Iterator[str]:
    """Give a sentence for each load that has changed the sales since some of these analyses' results were made."""
    engine, stored = analyses[0].engine, analyses[0].stored
    runs = name(stored.catalog, *HISTORY)
    for schema in sorted(
        entry.schema for (_, table), entry in stored.entries.items() if table == LOAD.description.name
    ):
        sales = description.read_description(engine, replace(stored, schema=schema, replaced=set()))
        if not sales:
            continue
        query = load("reporting/history/older_runs", runs=runs, schema=schema, changed_by=sales.changed_by)
        changed_at = dict(engine.rows(query))
        stale = {
            _command_line(run.command, analysis.stored.schema): changed_at[run.run_id]
            for analysis in analyses
            for run in analysis.past_runs
            if run.run_id in changed_at
        }
        if stale:
            yield (
                f"Older than the sales, which changed on {max(stale.values()):%Y-%m-%d %H:%M} UTC: the results of "
                f"{listed(stale)}. Run {'that' if len(stale) == 1 else 'those'} again."
            )


def settings(run: Record) -> list[tuple[str, str]]:
    """List the options that affected a run's result, each as its name on the command line and its value."""
    options, hidden = json.loads(run.parameters), list(_UNSHOWN)
    if options.get("method", "kmeans") != "kmeans":
        hidden += _KMEANS_ONLY
    if not options.get("skip_rows"):
        hidden.append("skip_rows")
    if options.get("layout") != "attributes":
        hidden.append("bands")
    if run.command in ("rules", "sequences"):
        support, count, top, by = map(options.get, ("min_support", "min_count", "top", "by"))
        prefers_count = bool(top) if run.command == "rules" else not support
        in_effect = thresholds(support, count, prefers_count=prefers_count, has_groups=bool(by))
        options["min_support"], options["min_count"] = in_effect
    return [
        ("source" if option == "source" else flag(option), _format_setting(option, value))
        for option, value in options.items()
        if value not in (None, [], "") and value is not False and option not in hidden
    ]


def _command_line(command: str, schema: str) -> str:
    return command if schema == "main" else f"{command} --name {schema}"


def _format_setting(option: str, value: object) -> str:
    values = [str(each) for each in (value if isinstance(value, list) else [value])]
    text = listed(map(_redact_location, values) if option in _LOCATIONS else values)
    return shorten(" ".join(text.split()), _LONGEST_SETTING)


def _redact_location(text: str) -> str:
    """Name a file without its folders, and a server by its scheme alone, since a report is mailed to others."""
    if url := re.match(r"([A-Za-z][\w+.-]+)://", text):
        return f"{url[1]}://…"
    return re.split(r"[/\\]", text.rstrip("/\\"))[-1]
