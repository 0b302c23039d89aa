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
from pipeline.options.fields import SWITCH, flag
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
        error.show(said := io.StringIO())
        print(printable(redacted(said.getvalue()), keep="\n"), end="", file=sys.stderr)  # It may repeat an argument.
        sys.exit(error.exit_code)
    except click.Abort:
        sys.exit("Aborted!")
    except BasketryError as error:
        print(f"Error: {printable(str(error))}", file=sys.stderr)
        sys.exit(error.exit_status)


class _Commands(click.Group):
    """Only the command that is called has its parameters built."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(kinds())

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        return _command(kinds()[cmd_name]) if cmd_name in kinds() else None

    def format_commands(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        help.write_commands(formatter, kinds().values())


def kinds() -> dict[str, type[Options]]:
    """Each command's class of options."""
    return {name: command.options for name, command in COMMANDS.items()} | {RunOptions.command: RunOptions}


@click.group(cls=_Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 110})
@click.version_option(__version__)
def basketry() -> None:
    """Market-basket analysis and clustering, from a sales table to a database that you can query."""


def _command(kind: type[Options]) -> click.Command:
    def run(**given: Any) -> None:
        values = {key: value for key, value in given.items() if value is not None and value != ()}
        options = kind(**values if kind is RunOptions else {"db": DEFAULT_DB, **values})
        from pipeline.cli import running

        running.run(options)

    parameters = [_parameter(field) for fields in help.sections(kind).values() for field in fields]
    command = help.Command(kind.command, callback=run, params=parameters, help=kind.__doc__)
    command.kind = kind
    return command


def _parameter(field: dataclasses.Field[Any]) -> click.Parameter:
    kind = field.metadata["kind"]
    if not field.kw_only:
        return click.Argument([field.name], nargs=-1 if kind.repeats else 1, required=False)
    if kind is SWITCH:
        return click.Option([flag(field.name)], is_flag=True)
    return click.Option([flag(field.name)], multiple=kind.repeats)
