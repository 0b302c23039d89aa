"""Renders the templates in `page/`. Every value that a template shows is escaped unless it says otherwise."""

import re
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined

from pipeline.reporting.data.groups import group_title
from pipeline.reporting.wording import format_number, join_words, percent, shorten
from pipeline.text import counted, money, printable

DIRECTORY = Path(__file__).parent / "page"
# What a section's template is given, as `content`.
SectionContent = dict[str, Any]


def compact(markup: str) -> str:
    """Drop a template's indentation, which would be half the size of a long list."""
    return re.sub(r"\s*\n\s*", "\n", markup)


_FILTERS = (compact, shorten, counted, format_number, group_title, join_words, money, percent, printable)
_JINJA = Environment(loader=FileSystemLoader(DIRECTORY), autoescape=True, undefined=StrictUndefined)
_JINJA.filters |= {each.__name__: each for each in _FILTERS} | {"thousands": "{:,}".format}
_JINJA.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}


def render(template: str, **values: object) -> str:
    return _JINJA.get_template(template).render(values)
