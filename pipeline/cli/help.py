"""How `--help` is laid out: commands by topic, each with an example, and a command's own options first."""

import dataclasses
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import click

from pipeline.options.common import Options, SourceOptions
from pipeline.options.fields import flag
from pipeline.options.sales import ROLES

_FIRST = (*ROLES, "id", "features")
OWN, READING, SHARED = "Options", "Reading the source", "Options of every command"


def example(kind: type[Options]) -> str:
    return f"basketry {kind.command} {kind.example}".strip()


def sections(kind: type[Options]) -> dict[str, list[dataclasses.Field[Any]]]:
    order = [key for base in kind.__mro__ for key in vars(base).get("__annotations__", {})]
    declared = sorted(dataclasses.fields(kind), key=lambda it: [*_FIRST, *order].index(it.name))
    shared, reading = ({field.name for field in dataclasses.fields(base)} for base in (Options, SourceOptions))
    titles = dict.fromkeys(reading if issubclass(kind, SourceOptions) else (), READING) | dict.fromkeys(shared, SHARED)
    return {title: [it for it in declared if titles.get(it.name, OWN) == title] for title in (OWN, READING, SHARED)}


def form(field: dataclasses.Field[Any]) -> str:
    return f"{flag(field.name)} {field.metadata['kind'].metavar}".strip() if field.kw_only else field.name.upper()


def meaning(field: dataclasses.Field[Any]) -> str:
    has_default = field.default is not None and field.default is not False
    return str(field.metadata["help"]) + f" [default: {field.default}]" * has_default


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
        for title, fields in sections(self.kind).items():
            if fields:
                with formatter.section(title):
                    formatter.write_dl([(form(field), meaning(field)) for field in fields])
