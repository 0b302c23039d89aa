import dataclasses
import os
import shutil
import subprocess
import sys
from functools import partial
from pathlib import Path
from unittest import mock

import pytest

import pipeline
from pipeline.commands import COMMANDS, rules
from pipeline.mining.tuning import Tuning
from pipeline.options.jobs import RunOptions
from pipeline.results.schema import RUNS

ROOT = Path(__file__).parents[1]
SALES = ROOT / "data" / "sales.csv"
COMMAND = [sys.executable, "-m", "pipeline"]
OPTIONS = {name: command.options for name, command in COMMANDS.items()} | {"run": RunOptions}
TABLES = {table.name: table for command in COMMANDS.values() for table in command.writes} | {"runs": RUNS}


def write(name, content):
    path = Path(name)
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def example_job():
    """A copy of the sample and its job, which writes beside itself."""
    Path("build").mkdir(exist_ok=True)
    return shutil.copytree(ROOT / "data", Path("data"), dirs_exist_ok=True) / "shop.toml"


def process(*arguments, **options):
    return subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)


def needs(is_present, what):
    """Skip a test that lacks a program, except in CI, which must run everything."""
    if not is_present:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)(f"needs {what}")


def tuned(source, tuning, module=rules, **options):
    """A mining command, with the sizes at which its methods change made small enough for a test."""
    command = dataclasses.replace(module.COMMAND, work=partial(module.work, tuning=Tuning(**tuning)))
    with mock.patch.dict(COMMANDS, {command.options.command: command}):
        return getattr(pipeline, command.options.command)(source, **options)
