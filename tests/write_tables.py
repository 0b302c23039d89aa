"""The manual's copy of the declared tables. `python -m tests.write_tables` brings it up to date."""

from tests.helpers import ROOT, TABLES

PAGE = ROOT / "docs" / "tables.md"


def page():
    text, sections = PAGE.read_text(), []
    for table in (each for each in TABLES.values() if not each.name.startswith("_")):
        rows = (
            f"| `{name}` | " + column.meaning.replace("|", "\\|") + " |\n" for name, column in table.columns.items()
        )
        sections.append(f"### `{table.name}`\n\n{table.comment}\n\n| Column | Meaning |\n|---|---|\n{''.join(rows)}\n")
    return text[: text.index("### ")] + "".join(sections) + text[text.index("## Format") :]


if __name__ == "__main__":
    PAGE.write_text(page())
