"""The habits that keep the code easy to follow."""

import re
from collections import Counter
from dataclasses import dataclass
from typing import ClassVar
from unittest import mock

import pytest

import pipeline
from pipeline.commands import COMMANDS
from pipeline.commands.record import Command
from pipeline.options.common import Options
from pipeline.options.fields import option, whole
from pipeline.results.runs import Outcome
from pipeline.results.schema import Column, Table
from pipeline.statements import sql
from tests.helpers import ROOT, write

FILES = sorted(path for path in (ROOT / "sql").rglob("*.sql") if path.parent.name != "examples")
SOURCE = "\n".join(path.read_text() for path in (ROOT / "pipeline").rglob("*.py"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_a_sql_file_is_used_and_names_its_inputs(path):
    text = re.sub(r"--.*|IS (NOT )?DISTINCT FROM", "", path.read_text())
    own = set(re.findall(r"(\w+)(?: \([\w,\s]+\))? AS (?:(?:NOT )?MATERIALIZED )?\(", text))
    assert set(re.findall(r"\b(?:FROM|JOIN) +([a-z_]\w*)\b(?!\()", text)) <= own | {"pg_catalog"}
    assert f'{path.stem}"' in SOURCE
    assert re.match(r"\s*(WITH|SELECT)\b", text), "A file is a whole query."
    assert not re.search(r"\w\$[a-z]", text), "A placeholder is a word of its own."


def test_no_module_hides_a_function_of_its_name():
    assert not {path.stem for path in (ROOT / "pipeline").iterdir()} & {*pipeline.__all__, *COMMANDS}


def test_a_new_command_is_one_record(basketry):
    squares = Table("squares", "One row per number.", ("n",), {"n": Column("INTEGER", "A square.")})

    @dataclass(frozen=True)
    class SquaresOptions(Options):
        """Store some squares."""

        command: ClassVar[str] = "squares"
        most: int = option(3, whole(1), "How many.")

    def work(workspace, options):
        query = sql("SELECT range * range AS n FROM range($most)", most=options.most)
        return Outcome(workspace.stage(options.name, squares, query))

    record = Command(SquaresOptions, work, lambda finished: [finished.headline("number")], writes=[squares])
    with mock.patch.dict(COMMANDS, squares=record):
        assert basketry("squares", "--most", 2).out.startswith("2 numbers")
        assert "4 numbers" in basketry("run", write("job.toml", '[[step]]\ncommand = "squares"\nmost = 4')).out
        assert pipeline.squares().squares["n"].to_list() == [0, 1, 4]


def test_no_two_classes_share_a_name():
    names = Counter(re.findall(r"(?m)^class ([A-Z]\w*)", SOURCE))
    assert [each for each, times in names.items() if times > 1] == []


def test_the_architecture_names_only_files_that_exist():
    paths = [str(path) for folder in ("pipeline", "sql", "tests") for path in (ROOT / folder).rglob("*")]
    named = re.findall(r"`([\w/]+\.(?:py|sql)|[\w/]+(?=/`))", (ROOT / "docs" / "architecture.md").read_text())
    folders = ("sql", "tests")
    assert [each for each in named if each not in folders and not any(p.endswith(f"/{each}") for p in paths)] == []
