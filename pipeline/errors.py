"""The ways in which a command fails. Each message gives the cause and the remedy."""

from collections.abc import Mapping, Sequence

from pipeline.secrets import redacted


class BasketryError(Exception):
    """The work could not be finished. Stored results are as they were."""

    exit_status = 1

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))
        # Commands that the user could run instead. Each is shown on a line of its own, so that it can be copied.
        self.commands: list[str] = []

    def __str__(self) -> str:
        return "\n  ".join([self.args[0], *self.commands])


class InputError(BasketryError, ValueError):
    """The call is wrong, or the input cannot be used."""

    exit_status = 2


class AmbiguousError(InputError):
    """The input can be read in several ways. Each of the `readings` has the options that would choose one."""

    def __init__(self, message: str, readings: Sequence[Mapping[str, object]]) -> None:
        super().__init__(message)
        self.readings = readings


def missing_extra(what: str, extra: str) -> InputError:
    return InputError(f'{what} needs an extra. In the clone, run: pip install ".[{extra}]"')


class StatementError(BasketryError):
    """An engine refused a statement. Whoever ran it knows whether the user's input is the cause."""

    # The title of the step that ran the statement.
    step = ""

    def __init__(self, message: str, *, is_transient: bool = False) -> None:
        super().__init__(message)
        # Whether the cause was a disk, a network or a cluster, so that another try may succeed.
        self.is_transient = is_transient
