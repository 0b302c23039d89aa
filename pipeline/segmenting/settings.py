"""What a run of `segment` leaves for `assign`, and for the next run."""

import json
from dataclasses import asdict, dataclass
from datetime import date
from typing import Any

from pipeline import statements
from pipeline.engines.duck import DuckDB
from pipeline.results.catalog import Catalog
from pipeline.results.database import HISTORY
from pipeline.results.workspace import Workspace
from pipeline.segmenting.schema import SEGMENTS, SETTINGS
from pipeline.statements import name, sql


@dataclass(frozen=True)
class Settings:
    # The source's columns, as `Sales` has them, and the lookup tables that are files or tables.
    columns: dict[str, Any]
    lookups: list[str]
    window: str | None
    min_size: int | str
    # From here to `found_on`, nothing changes while the segments carry over.
    features: list[str]
    # With --mix, each feature's share of all spending.
    overall: list[float]
    # A row for each feature and a column for each segment, scaled. A customer belongs to the nearest.
    centres: list[list[float]]
    # The names that basketry gave, by segment.
    automatic: dict[str, str]
    # The `as_of` of the run that found the segments.
    found_on: str
    # The names that the user has given, by segment.
    names: dict[str, str]
    # The day that recency was counted from, and how many days the sales spanned up to it.
    as_of: str
    days: int
    # Whether the segments are natural groups, in a sentence.
    verdict: str

    @property
    def k(self) -> int:
        return len(self.centres[0])

    @property
    def mix(self) -> str | None:
        column: str | None = self.columns["category"]
        return column


def load(engine: DuckDB, stored: Catalog) -> Settings | None:
    if not stored.has(SETTINGS.name):
        return None
    ((text,),) = engine.rows(sql("FROM $settings", settings=stored[SETTINGS.name]), is_shown=False)
    kept = json.loads(text)
    return Settings(**kept if "as_of" in kept else _upgraded(engine, stored, kept))


def stage(workspace: Workspace, analysis: str, settings: Settings) -> None:
    query = sql("SELECT $text AS settings", text=json.dumps(asdict(settings)))
    workspace.stage(analysis, SETTINGS, query, is_shown=False)


def _upgraded(engine: DuckDB, stored: Catalog, kept: dict[str, Any]) -> dict[str, Any]:
    """Release 0.3.0 kept the rest in `segments` and in the history of runs."""
    query = statements.load("segmenting/last_segmenting", runs=name(stored.catalog, *HISTORY), name=stored.schema)
    runs = engine.rows(query, is_shown=False) if HISTORY in stored.entries else []
    parameters, last_day = runs[0] if runs else ("{}", date.min)
    options = json.loads(parameters)
    query = sql("SELECT CAST(cluster AS VARCHAR), name FROM $segments", segments=stored[SEGMENTS.name])
    shown = engine.rows(query, is_shown=False) if stored.has(SEGMENTS.name) else []
    as_of = options.get("as_of") or str(last_day)
    return kept | {
        "window": options.get("window"),
        "min_size": options.get("min_size", "2%"),
        "automatic": {cluster: each for cluster, each in shown if cluster not in kept["names"]},
        "found_on": as_of,
        "as_of": as_of,
    }
