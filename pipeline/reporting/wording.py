"""Formats names, numbers and shares for people to read."""

import math
from collections.abc import Sequence

from pipeline.text import printable

LONGEST_NAME = 200


def shorten(text: str, most: int = LONGEST_NAME) -> str:
    """Cut a user's text to `most` characters, with an ellipsis, and spell out its control characters."""
    text = printable(text)
    # Names that are alike tend to differ at the end: a size, a colour, or the item that tells two labels apart.
    tail = most // 4
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def format_number(value: float | None, digits: int = 4) -> str:
    """Write a number to a few significant digits, without an exponent unless it is extreme."""
    if value is None or math.isnan(value):
        return ""
    if value == 0 or not 1e-4 <= abs(value) < 1e15:
        return f"{value:.{digits}g}"
    decimals = max(0, digits - 1 - math.floor(math.log10(abs(value))))
    shown = f"{value:,.{decimals}f}"
    return shown.rstrip("0").rstrip(".") if decimals else shown


def percent(share: float) -> str:
    """Write a percentage to three digits, or to as many more as it takes not to round a part up to 100%."""
    digits = next((each for each in range(3, 12) if format_number(100 * share, each) != "100"), 3)
    return f"{format_number(100 * share, digits)}%"


def join_words(names: Sequence[str]) -> str:
    """Write a list as "a, b and c"."""
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
