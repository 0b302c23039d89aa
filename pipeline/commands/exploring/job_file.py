"""Writes the steps of `explore` as a job file."""

import hashlib
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import tomli_w

from pipeline.commands.explore import ExploreOptions
from pipeline.commands.exploring.plan import PlannedStep
from pipeline.errors import InputError
from pipeline.options.common import DEFAULT_DB
from pipeline.options.fields import quote
from pipeline.options.sales import ROLES
from pipeline.sales.loaded.description import LoadDescription
from pipeline.sales.loaded.repeating import save_options
from pipeline.sources.source import is_address

_HEADER = "# Written by `basketry explore`, which will not replace it once it has been edited. Checksum: {}\n"


def check(options: ExploreOptions) -> None:
    """Refuse, before any work, sales that no job could name, and a file that would lose the user's own text."""
    if unsaved := save_options(options)[1]:
        raise InputError(f"--job cannot name the {unsaved[0]}, as it is a frame or holds a password. Give a file.")
    path = Path(str(options.job))
    if path.is_file():
        header, _, body = path.read_bytes().partition(b"\n")
        if header + b"\n" != _header(body).encode():
            raise InputError(f"--job: {path} is your own, or has been edited. Name another file, or delete it.")


def text(options: ExploreOptions, sales: LoadDescription, analyses: Sequence[PlannedStep]) -> str:
    """Write the job. It names every role, so that nothing is looked for again when the sales have changed."""
    path = Path(str(options.job)).absolute()

    def from_job(place: object) -> str:
        """Paths within the job's folder are relative, so that the folder can be moved."""
        if is_address(str(place)):
            return str(place)
        absolute = Path(os.path.abspath(Path(str(place)).expanduser()))
        return str(absolute.relative_to(path.parent) if absolute.is_relative_to(path.parent) else absolute)

    load = sales.all_options
    if load.get("layout", "long") == "long":
        load = {"source": None} | dict.fromkeys(ROLES, "none") | load
    for key in load.keys() & {"source", "lookup"}:
        places = [load[key]] if isinstance(load[key], str) else load[key] or []
        load[key] = [from_job(each) if key == "source" or os.path.isabs(each) else each for each in places]
    if options.require_new:
        load["require_new"] = True
    shared = {key: value for key, value in options.common_options.items() if key not in ("quiet", "show_sql")}
    steps = [PlannedStep("load", load), *analyses, PlannedStep("report", {"output": from_job(options.output)})]
    tables = [f"[[step]]\n{_table({'command': each.command} | each.options)}" for each in steps]
    how = f"# To run it from cron or make: basketry run {quote(str(path))} --if-changed\n"
    body = "\n".join([how + _table(shared | {"db": from_job(options.db or DEFAULT_DB)}), *tables])
    return _header(body.encode()) + body


def _table(values: dict[str, Any]) -> str:
    """Write keys and values. A list of one is written as its member, and an empty one not at all."""
    lists = {key: list(value) for key, value in values.items() if isinstance(value, list | tuple)}
    single = {key: value[0] for key, value in lists.items() if len(value) == 1 and "," not in value[0]}
    return tomli_w.dumps({key: value for key, value in (values | lists | single).items() if value != []})


def _header(body: bytes) -> str:
    return _HEADER.format(hashlib.sha256(body).hexdigest()[:8])
