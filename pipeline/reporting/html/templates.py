"""Renders the templates in `page/`. Every value that a template shows is escaped unless it says otherwise."""

from functools import cache
from pathlib import Path
from typing import Any

import jinja2

from pipeline.reporting.data.groups import group_title
from pipeline.reporting.wording import format_number, join_words, percent, shorten
from pipeline.text import counted, money, printable

DIRECTORY = Path(__file__).parent / "page"
# What a section's template is given, as `content`.
SectionContent = dict[str, Any]


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
    )
    filters = (shorten, counted, format_number, group_title, join_words, money, percent, printable)
    environment.filters |= {each.__name__: each for each in filters}
    environment.filters["thousands"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    return environment
