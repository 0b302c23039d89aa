"""The figures that `make bench` last measured: for each workload, its rows, as cells under their headings."""

import json
from pathlib import Path

FILE = Path(__file__).with_name("figures.json")


def read():
    return json.loads(FILE.read_text(encoding="utf-8"))


def rows_of(header, found):
    """A workload gives one row or several. A row is the cells under the header, or has headings of its own."""
    rows = found if isinstance(found[0], tuple | dict) else [found]
    named = (row if isinstance(row, dict) else dict(zip(header[1:], row, strict=True)) for row in rows)
    return [{heading: str(cell) for heading, cell in row.items() if cell != ""} for row in named]


def record(name, rows):
    """Replace one workload's figures, and keep the others. A row is one line, so that a diff shows what moved."""
    entries = (
        f'"{key}": [' + ",\n    ".join(json.dumps(row, ensure_ascii=False) for row in each) + "]"
        for key, each in (read() | {name: rows}).items()
    )
    FILE.write_text("{\n" + ",\n".join(entries) + "\n}\n", encoding="utf-8")
