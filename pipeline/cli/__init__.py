"""The `basketry` command: arguments in, exit status out."""

import atexit
import dataclasses
import gc
import io
import signal
import sys
from typing import Any

import click

from pipeline.cli import help
from pipeline.commands import COMMANDS
from pipeline.errors import BasketryError
from pipeline.options.common import DEFAULT_DB, Options
from pipeline.options.fields import SWITCH, flag, kind_of
from pipeline.options.jobs import RunOptions
from pipeline.secrets import redacted
from pipeline.text import printable
from pipeline.version import __version__


def main() -> None:
    # A scheduler stops a job with SIGTERM, and that should tidy up as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # The libraries' objects live as long as the process. Searching them for garbage, as they load and again at the
    # exit, is a tenth of a short run.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    try:
        sys.exit(basketry(prog_name="basketry", standalone_mode=False) or 0)
    except click.ClickException as error:
        error.show(message := io.StringIO())
        print(printable(redacted(message.getvalue()), keep="\n"), end="", file=sys.stderr)  # It may repeat an argument.
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit("Aborted!")
    except BasketryError as error:
        print(f"Error: {printable(error.args[0])}", *map(printable, error.commands), sep="\n  ", file=sys.stderr)
        sys.exit(error.exit_status)


class _LazyGroup(click.Group):
    """A group that builds the parameters of only the command that is called."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(options_classes())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _click_command(options_classes()[cmd_name]) if cmd_name in options_classes() else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        help.write_commands(formatter, options_classes().values())


def options_classes() -> dict[str, type[Options]]:
    """Return each command's class of options, by the command's name."""
    return {name: command.options for name, command in COMMANDS.items()} | {RunOptions.command: RunOptions}


@click.group(cls=_LazyGroup, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def basketry() -> None:
    """Market-basket analysis and clustering, from a sales table to a database that you can query."""


def _click_command(options_class: type[Options]) -> click.Command:
    def run(**given: Any) -> None:
        values = {key: value for key, value in given.items() if value is not None and value != ()}
        if options_class is not RunOptions:  # A job file names its own.
            values.setdefault("db", DEFAULT_DB)
        options = options_class(**values)
        from pipeline.cli import running  # It loads DuckDB, which --help and a wrong call do without.

        if isinstance(options, RunOptions):
            running.run_job(options)
        else:
            running.run_command(options)

    parameters = [_click_parameter(field) for fields in help.sections(options_class).values() for field in fields]
    command = help.SectionedCommand(options_class.command, callback=run, params=parameters, help=options_class.__doc__)
    command.options_class = options_class
    return command


def _click_parameter(field: dataclasses.Field[Any]) -> click.Parameter:
    kind = kind_of(field)
    if not field.kw_only:
        return click.Argument([field.name], nargs=-1 if kind.repeats else 1, required=False)
    if kind is SWITCH:
        return click.Option([flag(field.name)], is_flag=True)
    return click.Option([flag(field.name)], multiple=kind.repeats)
