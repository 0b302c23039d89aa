"""The manual's tables, options and figures. `python -m tests.write_docs` brings them up to date."""

import re
from collections import Counter

from pipeline.cli import help, options_classes
from tests.benchmarks import figures
from tests.helpers import ROOT, TABLES

# An option of so many commands is listed at the end, and not under the first of them.
MANY = 3
OPTION_HEADINGS = ["Option", "Meaning", "Default"]


def grid(headings, rows):
    lines = [headings, ["---"] * len(headings), *rows] if rows else []
    return "".join("| " + " | ".join(cell.replace("|", "\\|") for cell in line) + " |\n" for line in lines)


def paragraphs(*texts):
    return "\n\n".join(text.strip() for text in texts if text) + "\n"


def listed(names):
    return ", ".join(f"`{name}`" for name in names)


def shared_columns(shown):
    """The commonest meaning of each column's name, if several tables have that meaning."""
    counts = Counter((name, column.meaning) for table in shown for name, column in table.columns.items())
    return dict(sorted({name: meaning for (name, meaning), n in reversed(counts.most_common()) if n > 1}.items()))


def column_grid(meanings):
    return grid(["Column", "Meaning"], [(f"`{name}`", meaning) for name, meaning in meanings.items()])


def table_section(table, shared):
    own = {name: column.meaning for name, column in table.columns.items() if shared.get(name) != column.meaning}
    others = listed(name for name in table.columns if name not in own)
    return paragraphs(f"### `{table.name}`", table.comment + f" Shared: {others}." * bool(others), column_grid(own))


def tables(text):
    shown = [table for table in TABLES.values() if not table.name.startswith("_")]
    shared = shared_columns(shown)
    sections = ["### Shared columns", column_grid(shared), *(table_section(table, shared) for table in shown)]
    return paragraphs(text[: text.index("### ")], *sections, text[text.index("## Format") :])


def option(field):
    meaning, _, default = re.sub(r"--[a-z-]+", r"`\g<0>`", help.meaning(field)).partition(" [default: ")
    return f"`{help.form(field)}`", meaning, default.removesuffix("]")


def option_rows(kind):
    return [option(field) for fields in help.sections(kind).values() for field in fields]


def command_section(kind, owners):
    rows = [row for row in option_rows(kind) if len(owners[row]) < MANY]
    borrowed = {}
    for row in rows:
        borrowed.setdefault(owners[row][0], []).append(row[0].strip("`").split()[0])
    borrowed.pop(kind.command, None)
    words = [kind.__doc__, *(f"As for `{owner}`: {listed(flags)}." for owner, flags in borrowed.items())]
    own = [row for row in rows if owners[row][0] == kind.command]
    return paragraphs(f"## `{kind.command}`", " ".join(words), grid(OPTION_HEADINGS, own))


def shared_sections(owners, everyone):
    """A table for each set of commands that have options in common, from the largest set."""
    groups = {}
    for row, commands in sorted(owners.items(), key=lambda each: -len(each[1])):
        if len(commands) >= MANY:
            groups.setdefault(tuple(commands), []).append(row)
    yield from ("## Options of every command", grid(OPTION_HEADINGS, groups.pop(everyone)))
    yield "## Options of several commands"
    for commands, rows in groups.items():
        others = [command for command in everyone if command not in commands]
        yield f"For all but {listed(others)}:" if len(others) < len(commands) else f"For {listed(commands)}:"
        yield grid(OPTION_HEADINGS, rows)


def options(text):
    kinds, owners = options_classes().values(), {}
    for kind in kinds:
        for row in option_rows(kind):
            owners.setdefault(row, []).append(kind.command)
    shared = shared_sections(owners, tuple(kind.command for kind in kinds))
    return paragraphs(text[: text.index("## ")], *(command_section(kind, owners) for kind in kinds), *shared)


def figure_grid(table, recorded):
    """The page gives the headings, the workloads' names, and the column What. Every other cell is as recorded."""
    headings, _, *lines = ([cell.strip() for cell in re.split(r"(?<!\\)\|", line)[1:-1]] for line in table.splitlines())
    rows = []
    for line in (dict(zip(headings, line, strict=True)) for line in lines if line[0]):
        found = recorded.get(line["Name"].split("`")[1], [])
        first, *rest = [row for row in found if (row.keys() - {"Case"}).intersection(headings)] or [
            {"basketry": "not measured"}
        ]
        rows += [first | {"Name": line["Name"], "What": line.get("What", "")}, *rest]
    return grid(headings, [[row.get(heading, "") for heading in headings] for row in rows])


def benchmarks(text):
    recorded = figures.read()
    return re.sub(r"(?m)^\| Name \|.*\n(\|.*\n)+", lambda table: figure_grid(table[0], recorded), text)


PAGES = {ROOT / f"docs/{rewrite.__name__}.md": rewrite for rewrite in (tables, options, benchmarks)}

if __name__ == "__main__":
    for page, rewrite in PAGES.items():
        page.write_text(rewrite(page.read_text()))
