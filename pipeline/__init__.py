"""basketry: market-basket analysis and clustering, as a SQL pipeline on DuckDB."""

# ruff: noqa: F403, F405
import importlib
from typing import TYPE_CHECKING

from pipeline.errors import BasketryError, InputError
from pipeline.version import __version__

__all__ = [
    "BasketryError",
    "InputError",
    "LoadedSales",
    "Result",
    "__version__",
    "affinities",
    "assign",
    "cluster",
    "compare",
    "customers",
    "cut",
    "distances",
    "evaluate",
    "explore",
    "export",
    "forecast",
    "load",
    "offers",
    "recommend",
    "recommender",
    "report",
    "rules",
    "run",
    "segment",
    "sequences",
    "sql",
    "substitutes",
]

if TYPE_CHECKING:
    from pipeline.api.functions import *
    from pipeline.api.loaded import LoadedSales
    from pipeline.api.result import Result
else:

    def __getattr__(name: str) -> object:
        # Loaded on first use, so that `basketry --help` does not wait for DuckDB.
        if name in __all__ or name in importlib.import_module("pipeline.commands").COMMANDS:
            return importlib.import_module("pipeline.api.functions").lookup(name)
        raise AttributeError(f"module 'pipeline' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return __all__
