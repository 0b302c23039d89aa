"""What a run of `segment` leaves for `assign`, and for the next run."""

import json
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from datetime import date
from typing import Any

from pipeline import statements
from pipeline.engines.duck import DuckDB
from pipeline.results.catalog import Catalog
from pipeline.results.database import HISTORY
from pipeline.results.workspace import Workspace
from pipeline.sales.roles import Roles
from pipeline.sales.window import Window
from pipeline.segmenting.schema import SEGMENTS, SETTINGS
from pipeline.statements import name, sql


@dataclass(frozen=True)
class Settings:
    """The fields are stored as JSON under these names, which older databases have too, so they must not change."""

    # The source's columns, from `columns_of`, and the lookup tables that are files or tables.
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

    @property
    def overall_shares(self) -> dict[str, float]:
        return dict(zip(self.features, self.overall, strict=True))

    def roles(self, as_of: date | None, trust: Sequence[str]) -> Roles:
        """Returns the roles with which `assign` reads other sales lines, as `segment` read its own."""
        # The lines may be of customers who have all been away, so their last day need not be the shop's.
        roles = Roles(**self.columns, window=Window(self.window, as_of, reached=date.fromisoformat(self.as_of)))
        return replace(roles, trust=[*roles.trust, *trust])


def columns_of(roles: Roles) -> dict[str, Any]:
    """Picks the roles to store. `Settings.roles` gives them back to `Roles` under the same names."""
    return {
        "basket": roles.basket,
        "customer": roles.customer,
        "date": roles.date,
        "store": roles.store,
        "amount": roles.amount,
        "category": roles.category,
        "quantity": roles.quantity,
        "returns": roles.returns,
        "trust": roles.trust,
    }


def load(engine: DuckDB, stored: Catalog) -> Settings | None:
    """Reads the settings of the analysis, or returns None if it has no segments."""
    if not stored.has(SETTINGS.name):
        return None
    ((text,),) = engine.rows(sql("FROM $settings", settings=stored[SETTINGS.name]), is_shown=False)
    fields = json.loads(text)
    return Settings(**fields if "as_of" in fields else _upgrade(engine, stored, fields))


def stage(workspace: Workspace, analysis: str, settings: Settings) -> None:
    query = sql("SELECT $text AS settings", text=json.dumps(asdict(settings)))
    workspace.stage(analysis, SETTINGS, query, is_shown=False)


def _upgrade(engine: DuckDB, stored: Catalog, fields: dict[str, Any]) -> dict[str, Any]:
    """Completes the settings of release 0.3.0, which kept the rest in `segments` and in the history of runs."""
    query = statements.load("segmenting/last_run", runs=name(stored.catalog, *HISTORY), name=stored.schema)
    runs = engine.rows(query, is_shown=False) if HISTORY in stored.entries else []
    parameters, last_day = runs[0] if runs else ("{}", date.min)
    options = json.loads(parameters)
    query = sql("SELECT CAST(cluster AS VARCHAR), name FROM $segments", segments=stored[SEGMENTS.name])
    names = engine.rows(query, is_shown=False) if stored.has(SEGMENTS.name) else []
    as_of = options.get("as_of") or str(last_day)
    return fields | {
        "window": options.get("window"),
        "min_size": options.get("min_size", "2%"),
        "automatic": {cluster: each for cluster, each in names if cluster not in fields["names"]},
        "found_on": as_of,
        "as_of": as_of,
    }
