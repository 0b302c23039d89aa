"""Wording that messages, logs and summaries share, and names as people type them."""

import difflib
import re
import unicodedata
from collections.abc import Iterable
from functools import lru_cache

# Control and direction characters, with which a product's name could drive or scramble a terminal.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069]")


def printable(text: str, *, keep: str = "") -> str:
    """The text with its control characters spelt out, apart from those in `keep`."""
    return _UNPRINTABLE.sub(lambda match: match[0] if match[0] in keep else ascii(match[0])[1:-1], text)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}{'es' if noun.endswith('s') else 's'}"


def listed(names: Iterable[str], most: int = 20) -> str:
    """The first names with commas between them, and how many more there are."""
    names = list(names)
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def suggestion(wrong: str, known: Iterable[str], most: int = 1) -> str:
    """A sentence that offers the nearest known names, or nothing when none is near."""
    by_fold = {name.casefold(): name for name in known}
    nearest = difflib.get_close_matches(wrong.casefold(), by_fold, most)
    return f" Did you mean {' or '.join(repr(by_fold[name]) for name in nearest)}?" if nearest else ""


def size(n_bytes: float) -> str:
    return f"{n_bytes / 1e9:,.1f} GB" if n_bytes >= 1e9 else f"{n_bytes / 1e6:,.0f} MB"


def money(amount: float) -> str:
    return f"{amount:,.0f}" if abs(amount) >= 100 else f"{amount:,.2f}"


@lru_cache(40_000)
def fold(column: str) -> str:
    """A column's name in the form in which two names are compared."""
    return tidy(column).casefold()


def tidy(column: str) -> str:
    """A column's name in NFC, with single spaces and no byte-order mark."""
    return unicodedata.normalize("NFC", " ".join(column.replace("\ufeff", "").replace("\0", "").split()))
