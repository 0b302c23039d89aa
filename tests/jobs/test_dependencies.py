"""A job knows what a step reads and writes from its options' declarations, and never from their names."""

from dataclasses import make_dataclass
from unittest import mock

import pipeline
from pipeline.commands import COMMANDS
from pipeline.commands.record import Command
from pipeline.options.common import Options
from pipeline.options.fields import TABLE, option, text
from pipeline.results.runs import Outcome
from tests.helpers import write

WORDS = ("source", "file", "table", "tables", "against", "output", "to", "query", "where", "lookup")
RULES = '[[step]]\ncommand = "rules"\nsource = "s.csv"\nlayout = "list"\n'


def run_twice(job):
    return [pipeline.run(job, if_changed=True).has_run for _ in range(2)]


def test_an_option_s_name_means_nothing_to_a_job():
    fields = [(word, str, option(None, text("WORD"), "Any word.")) for word in WORDS]
    fields.append(("prices", str, option(None, TABLE, "A file.")))
    options_class = make_dataclass("EchoOptions", fields, bases=(Options,), namespace={"command": "echo"}, frozen=True)
    seen = []

    def work(workspace, options):
        seen.append(options)
        return Outcome()

    write("job/s.csv", "tea,jam\n")
    prices = write("job/prices.csv", "item,price\n")
    keys = "".join(f'{word} = "now()"\n' for word in WORDS)
    job = write("job/job.toml", f'{RULES}[[step]]\ncommand = "echo"\nprices = "prices.csv"\n{keys}')
    with mock.patch.dict(COMMANDS, echo=Command(options_class, work, lambda finished: [])):
        assert run_twice(job) == [True, False]
        write(prices, "item,price\ntea,2\n")
        assert run_twice(job) == [True, False]
    assert {getattr(seen[0], word) for word in WORDS} == {"now()"}
    assert seen[0].prices == str(prices.absolute())


def test_a_comparison_with_an_analysis_that_the_job_did_not_mine_always_runs():
    write("s.csv", "tea,jam\n")
    compare = '[[step]]\ncommand = "compare"\nagainst = "Earlier"\n'
    assert run_twice(write("job.toml", f'{RULES}name = "earlier"\n{RULES}{compare}')) == [True, False]
    assert run_twice(write("job.toml", f"{RULES}{compare}")) == [True, True]
