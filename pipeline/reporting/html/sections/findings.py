"""The report's first sections: highlights, families, pairs kept apart, and changes."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from pipeline.engines.duck import DuckDB
from pipeline.reporting.data import findings, history, items
from pipeline.reporting.data.findings import Apart, Change, Family, Found, Highlight
from pipeline.reporting.data.rules import Mined
from pipeline.reporting.html.sections import groups
from pipeline.results.catalog import Catalog
from pipeline.statements import sql

_SHOWN, _FEW = 10, 6
_Row = TypeVar("_Row")


@dataclass(frozen=True)
class Listed(Generic[_Row]):
    """The first rows of a table of findings."""

    by: list[str]
    rows: list[_Row]
    total: int
    # For each item in the rows.
    captions: dict[str, str]


@dataclass(frozen=True)
class Highlights:
    # None in a database from before there were any.
    listed: Listed[Highlight] | None
    # The rules, unless the highlights are from a later `affinities`.
    mined: Mined | None
    top: str
    # Those of the command that found them.
    options: dict[str, Any]
    groups: groups.Compared | None


@dataclass(frozen=True)
class KeptApart:
    listed: Listed[Apart]
    # The column that both items of each pair share.
    within: str | None


@dataclass(frozen=True)
class Changes:
    listed: Listed[Change]
    tested: int
    # The other analysis, unless groups were compared.
    against: str | None


def highlights(engine: DuckDB, stored: Catalog, mined: Mined | None, runs: list[history.PastRun]) -> Highlights:
    command = next((run.command for run in reversed(runs) if run.command in ("rules", "affinities")), "rules")
    options, mined = history.options_of(runs, command), mined if command == "rules" else None
    listed = None
    if stored.has("highlights"):
        found = findings.highlights(engine, stored, _SHOWN)
        codes = (item for it in found.rows for item in (*it.antecedent, *it.consequent))
        listed = _listed(engine, stored, found, findings.count(engine, stored, "highlights"), codes)
    compared = groups.compared(mined) if mined and mined.by else None
    top = groups.about_top(mined, runs) if mined else ""
    return Highlights(listed, mined, top, options, compared)


def families(engine: DuckDB, stored: Catalog) -> Listed[Family] | None:
    if not (every := stored.has("families") and findings.families(engine, stored, items.captions(stored))):
        return None
    shown = every[:_FEW]
    return _listed(engine, stored, Found([], shown), len(every), (item for it in shown for item in it.items))


def apart(engine: DuckDB, stored: Catalog, runs: list[history.PastRun]) -> KeptApart | None:
    if not stored.has("pairs"):
        return None
    found = findings.apart(engine, stored, _FEW)
    total = findings.count(engine, stored, "pairs", sql("relation = 'apart'"))
    listed = _listed(engine, stored, found, total, (item for it in found.rows for item in it.items))
    return KeptApart(listed, history.options_of(runs, "affinities").get("within"))


def changes(engine: DuckDB, stored: Catalog, runs: list[history.PastRun]) -> Changes | None:
    if not stored.has("changes"):
        return None
    found = findings.changes(engine, stored, _SHOWN)
    real = findings.count(engine, stored, "changes", sql("is_significant"))
    listed = _listed(engine, stored, found, real, (item for it in found.rows for item in it.items))
    return Changes(
        listed, findings.count(engine, stored, "changes"), history.options_of(runs, "compare").get("against")
    )


def _listed(engine: DuckDB, stored: Catalog, found: Found[_Row], total: int, codes: Iterable[str]) -> Listed[_Row]:
    captions = {code: item.caption for code, item in items.named(engine, stored, codes).items()}
    return Listed(found.by, found.rows, total, captions)
