"""How `--help` is laid out: commands by topic, each with an example, and the everyday options first."""

import dataclasses
import inspect
from collections.abc import Iterable
from itertools import groupby
from typing import Any

import click

from pipeline.options.common import Options, SourceOptions
from pipeline.options.fields import flag, kind_of
from pipeline.options.sales import ROLES

OWN, READING, COLUMNS, SHARED, RARE = HEADINGS = (
    "Options",
    "Reading the source",
    "Columns of the sales",
    "Options of every command",
    "Rarely needed",
)
_COLUMN_OPTIONS = (*ROLES, "id", "features")
# What most users never need, in the order in which it ends the help.
_RARE_OPTIONS = (
    *("max_consequent", "levels", "bands", "neighbours", "all_customers"),
    *("precomputed", "asymmetric", "init", "init_labels", "restarts", "max_iterations", "seed"),
    *("max_itemsets", "max_pairs", "max_changes", "deps"),
    *("include", "returns", "trust", "fill", "layout", "item_delimiter"),
    *("encoding", "delimiter", "decimal", "date_format", "null", "skip_rows", "sheet"),
    *("engine", "spark", "threads", "timezone", "show_sql"),
)


def example(options_class: type[Options]) -> str:
    return f"basketry {options_class.command} {options_class.example}".strip()


def sections(options_class: type[Options]) -> dict[str, list[dataclasses.Field[Any]]]:
    """Group a command's options under their headings. Within one, a subclass's come before its bases'."""
    declared = (key for base in options_class.__mro__ for key in inspect.get_annotations(base))
    order = [*_RARE_OPTIONS, *_COLUMN_OPTIONS, *declared]
    headings = _headings(options_class)
    groups: dict[str, list[dataclasses.Field[Any]]] = {heading: [] for heading in HEADINGS}
    for field in sorted(dataclasses.fields(options_class), key=lambda field: order.index(field.name)):
        groups[headings.get(field.name, OWN)].append(field)
    return groups


def _headings(options_class: type[Options]) -> dict[str, str]:
    """Give the heading of each option that is not the command's own."""
    headings = dict.fromkeys(ROLES, COLUMNS)
    if issubclass(options_class, SourceOptions):
        headings |= {field.name: READING for field in dataclasses.fields(SourceOptions)}
    headings |= {field.name: SHARED for field in dataclasses.fields(Options)}
    return headings | dict.fromkeys(_RARE_OPTIONS, RARE)


def form(field: dataclasses.Field[Any]) -> str:
    """Write an option as it is typed, such as `--top N`."""
    return f"{flag(field.name)} {kind_of(field).metavar}".strip() if field.kw_only else field.name.upper()


def meaning(field: dataclasses.Field[Any]) -> str:
    has_default = field.default is not None and field.default is not False
    text: str = field.metadata["help"]
    return f"{text} [default: {field.default}]" if has_default else text


def write_commands(formatter: click.HelpFormatter, options_classes: Iterable[type[Options]]) -> None:
    for topic, members in groupby(options_classes, key=lambda options_class: options_class.topic):
        with formatter.section(topic):
            for options_class in members:
                formatter.write_dl([(options_class.command.ljust(10), options_class.__doc__ or "")])
                formatter.write(f"{'':16}{example(options_class)}\n")  # Unwrapped, so that it can be copied.
    formatter.write_paragraph()
    formatter.write_text(
        "The examples use the columns of the sample, data/sales.csv. For more: basketry COMMAND --help"
    )


class SectionedCommand(click.Command):
    """A command whose help has an example, and its options under headings."""

    options_class: type[Options]

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        with formatter.section("Example"):
            formatter.write(f"  {example(self.options_class)}\n")
        for title, fields in sections(self.options_class).items():
            if fields:
                with formatter.section(title):
                    formatter.write_dl([(form(field), meaning(field)) for field in fields])
