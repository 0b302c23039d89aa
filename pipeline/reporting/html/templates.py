"""The templates and files in `page/`. Every value that a template shows is escaped unless it says otherwise."""

from functools import cache
from pathlib import Path

import jinja2

from pipeline.reporting.wording import clipped, figure, joined, percent
from pipeline.text import counted, printable

DIRECTORY = Path(__file__).parent / "page"


def render(template: str, **values: object) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.FileSystemLoader(DIRECTORY),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.filters |= {each.__name__: each for each in (clipped, counted, figure, joined, percent, printable)}
    environment.filters["thousands"] = "{:,}".format
    environment.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "ensure_ascii": False, "allow_nan": False}
    return environment
