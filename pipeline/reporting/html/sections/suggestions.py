"""The report's section on suggestions: how well they did, and what is suggested most."""

from dataclasses import dataclass

from pipeline.engines.duck import DuckDB
from pipeline.reporting.data import history, suggestions
from pipeline.reporting.data.suggestions import Trial
from pipeline.reporting.grid import Grid
from pipeline.results.catalog import Catalog

_LISTS = {
    "offers": ("The items offered most often", "customers"),
    "recommendations": ("The items suggested most often", "baskets"),
}
TABLES = ("evaluation", *_LISTS)


@dataclass(frozen=True)
class Evaluation:
    trials: list[Trial]
    verdict: str
    task: str
    # What a case is, and how long a period was held out.
    noun: str
    holdout: str


@dataclass(frozen=True)
class Suggestions:
    evaluation: Evaluation | None
    lists: list[Grid]


def build(engine: DuckDB, stored: Catalog, runs: list[history.PastRun]) -> Suggestions | None:
    if not any(map(stored.has, TABLES)):
        return None
    lists = [
        suggestions.commonest(engine, stored, table, *words) for table, words in _LISTS.items() if stored.has(table)
    ]
    evaluation = None
    if stored.has("evaluation"):
        tried, options = suggestions.trials(engine, stored), history.options_of(runs, "evaluate")
        noun = "customer" if options["customer"] else "basket"
        evaluation = Evaluation(tried, suggestions.verdict(tried), suggestions.task(options), noun, options["holdout"])
    return Suggestions(evaluation, list(filter(None, lists)))
