"""How the report writes names and shares."""

from collections.abc import Sequence

from pipeline.reporting.plain import figure
from pipeline.text import printable

LONGEST_NAME = 200


def clipped(text: str, most: int = LONGEST_NAME) -> str:
    """A user's text with its control characters spelt out, and an ellipsis where it is cut."""
    text = printable(text)
    # Names that are alike tend to differ at the end: a size, a colour, or the item that tells two labels apart.
    tail = most // 4
    return text if len(text) <= most else f"{text[: most - tail - 1]}…{text[-tail:]}"


def percent(share: float) -> str:
    """Three digits, or as many more as it takes not to call a part the whole."""
    digits = next((each for each in range(3, 12) if figure(100 * share, each) != "100"), 3)
    return f"{figure(100 * share, digits)}%"


def joined(names: Sequence[str]) -> str:
    return f"{', '.join(names[:-1])} and {names[-1]}" if len(names) > 1 else "".join(names)
