"""How `--help` is laid out: commands by topic, each with an example, and a command's own options before the shared ones."""

import dataclasses
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import click

from pipeline.options.common import Options, SourceOptions

_FIRST = ("basket", "item", "layout", "id", "features")
OWN, READING, SHARED = "Options", "Reading the source", "Options of every command"


def example(kind: type[Options]) -> str:
    return f"basketry {kind.command} {kind.example}".strip()


def sections(kind: type[Options]) -> dict[str, list[dataclasses.Field[Any]]]:
    order = [key for base in kind.__mro__ for key in vars(base).get("__annotations__", {})]
    declared = sorted(dataclasses.fields(kind), key=lambda it: (it.name not in _FIRST, order.index(it.name)))
    shared, reading = ({field.name for field in dataclasses.fields(base)} for base in (Options, SourceOptions))
    titles = dict.fromkeys(reading if issubclass(kind, SourceOptions) else (), READING) | dict.fromkeys(shared, SHARED)
    return {title: [it for it in declared if titles.get(it.name, OWN) == title] for title in (OWN, READING, SHARED)}


def meaning(field: dataclasses.Field[Any]) -> str:
    return str(field.metadata["help"]) + (f" [default: {field.default}]" if field.default else "")


def write_commands(formatter: click.HelpFormatter, kinds: Iterable[type[Options]]) -> None:
    for topic, members in groupby(kinds, key=lambda kind: kind.topic):
        with formatter.section(topic):
            for kind in members:
                formatter.write_dl([(kind.command.ljust(10), kind.__doc__ or "")])
                formatter.write(f"{'':16}{example(kind)}\n")  # Unwrapped, so that it can be copied.
    formatter.write_paragraph()
    formatter.write_text(
        "The examples use the columns of the sample, data/sales.csv. For more: basketry COMMAND --help"
    )


class Command(click.Command):
    kind: type[Options]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            formatter.write(f"  {example(self.kind)}\n")
        records = {each.name: each.get_help_record(ctx) for each in self.params}
        for title, fields in sections(self.kind).items():
            if rows := list(filter(None, (records[field.name] for field in fields))):
                with formatter.section(title):
                    formatter.write_dl(rows)
