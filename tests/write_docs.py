"""The manual's copies of the declared tables and options. `python -m tests.write_docs` brings them up to date."""

import re

from pipeline.cli import help, options_classes
from tests.helpers import ROOT, TABLES

# An option of so many commands is listed once, and not under each.
MANY = 3


def grid(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows]
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def tables(text):
    sections = (
        f"### `{table.name}`\n\n{table.comment}\n\n"
        + grid(["Column", "Meaning"], [(f"`{name}`", column.meaning) for name, column in table.columns.items()])
        for table in TABLES.values()
        if not table.name.startswith("_")
    )
    return text[: text.index("### ")] + "\n".join([*sections, text[text.index("## Format") :]])


def option(field):
    meaning, _, default = re.sub(r"--[a-z-]+", r"`\g<0>`", help.meaning(field)).partition(" [default: ")
    return f"`{help.form(field)}`", meaning, default.removesuffix("]")


def options(text):
    owners = {}
    for kind in options_classes().values():
        for title, fields in help.sections(kind).items():
            for field in fields:
                owners.setdefault((title, option(field)), []).append(kind.command)
    own = {row: commands for (title, row), commands in owners.items() if title == help.OWN}
    headings, sections = ["Option", "Meaning", "Default"], []
    for kind in options_classes().values():
        rows = [row for row in map(option, help.sections(kind)[help.OWN]) if len(own[row]) < MANY]
        words = f"## `{kind.command}`\n\n{kind.__doc__}\n\n```text\n{help.example(kind)}\n```\n"
        sections.append(words + f"\n{grid(headings, rows)}" * bool(rows))
    several = [(*row, ", ".join(commands)) for row, commands in own.items() if len(commands) >= MANY]
    sections.append(f"## Options of several commands\n\n{grid([*headings, 'Commands'], several)}")
    for wanted in (help.READING, help.SHARED):
        sections.append(f"## {wanted}\n\n{grid(headings, [row for title, row in owners if title == wanted])}")
    return text[: text.index("## ")] + "\n".join(sections)


PAGES = {ROOT / "docs/tables.md": tables, ROOT / "docs/options.md": options}

if __name__ == "__main__":
    for page, rewrite in PAGES.items():
        page.write_text(rewrite(page.read_text()))
