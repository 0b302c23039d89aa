"""The two ways in which a command fails. Each message gives the cause and the remedy."""

from pipeline.text import redacted


class BasketryError(Exception):
    """The work could not be finished. Stored results are as they were."""

    exit_status = 1

    def __init__(self, message: str) -> None:
        super().__init__(redacted(message))


class InputError(BasketryError, ValueError):
    """The call is wrong, or the input cannot be used."""

    exit_status = 2
