"""The commands. Each is a module here, and a line in `_MODULES`; it is then a job step and a Python function too."""

import importlib
from typing import Any

from pipeline.commands.record import Command
from pipeline.options.common import Options

_MODULES = (
    "explore",
    "load",
    "rules",
    "affinities",
    "substitutes",
    "sequences",
    "compare",
    "recommend",
    "offers",
    "evaluate",
    "customers",
    "segment",
    "forecast",
    "cluster",
    "cut",
    "assign",
    "distances",
    "sql",
    "report",
    "export",
)
COMMANDS: dict[str, Command[Any]] = {each: importlib.import_module(f"{__name__}.{each}").COMMAND for each in _MODULES}


def tables_written(options: Options) -> list[str]:
    """List the tables that this call may write. With none, it leaves the database alone."""
    commands = COMMANDS[options.command].runs or [options.command]
    return [table.name for each in commands for table in COMMANDS[each].writes] if options.is_stored else []


def tables_built_on(options: Options) -> list[str]:
    """List the tables of which this call needs at least one to be stored already."""
    return [] if options.is_standalone else [table.name for table in COMMANDS[options.command].builds_on]


def tables_by_command() -> dict[str, list[str]]:
    """List, for each command, the tables that it writes or removes."""
    return {name: [table.name for table in (*each.writes, *each.outdates)] for name, each in COMMANDS.items()}
