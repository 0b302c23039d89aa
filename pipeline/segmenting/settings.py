"""What a run of `segment` leaves for `assign`, and for the next run."""

import json
from dataclasses import asdict, dataclass
from typing import Any

from pipeline.engines.duck import DuckDB
from pipeline.results.catalog import Catalog
from pipeline.results.workspace import Workspace
from pipeline.segmenting.schema import SETTINGS
from pipeline.statements import sql


@dataclass(frozen=True)
class Settings:
    # The source's columns, as `Sales` has them, and the lookup tables that are files or tables.
    columns: dict[str, Any]
    lookups: list[str]
    features: list[str]
    # With --mix, each feature's share of all spending.
    overall: list[float]
    # A row for each feature and a column for each segment, scaled. A customer belongs to the nearest.
    centres: list[list[float]]
    # The names that the user has given, by segment.
    names: dict[str, str]
    # How many days the sales spanned.
    days: int
    # Whether the segments are natural groups, in a sentence.
    verdict: str


def load(engine: DuckDB, stored: Catalog) -> Settings | None:
    if not stored.has(SETTINGS.name):
        return None
    ((text,),) = engine.rows(sql("FROM $settings", settings=stored[SETTINGS.name]), is_shown=False)
    return Settings(**json.loads(text))


def stage(workspace: Workspace, analysis: str, settings: Settings) -> None:
    query = sql("SELECT $text AS settings", text=json.dumps(asdict(settings)))
    workspace.stage(analysis, SETTINGS, query, is_shown=False)
