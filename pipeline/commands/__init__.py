"""The commands. Each is a module here, and a line in `_MODULES`; it is then a job step and a Python function too."""

import importlib
from typing import Any

from pipeline.commands.record import Command
from pipeline.options.common import Options

_MODULES = (
    "load",
    "rules",
    "affinities",
    "compare",
    "recommend",
    "offers",
    "evaluate",
    "customers",
    "segment",
    "cluster",
    "cut",
    "assign",
    "distances",
    "sql",
    "report",
    "export",
)
COMMANDS: dict[str, Command[Any]] = {each: importlib.import_module(f"{__name__}.{each}").COMMAND for each in _MODULES}


def written(options: Options) -> list[str]:
    return COMMANDS[options.command].written(options)


def touches() -> dict[str, list[str]]:
    """For each command, the tables that it writes or removes."""
    return {name: [table.name for table in (*each.writes, *each.outdates)] for name, each in COMMANDS.items()}
