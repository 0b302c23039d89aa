"""Whether a job's files or tables have changed since its stamp was written. make runs this module to find out.

make alone compares times, so it would miss a new file, a deleted one, and one that was copied in with an old time.
"""

import json
import sys
from contextlib import closing
from pathlib import Path
from typing import Any

from pipeline.commands import touches
from pipeline.errors import BasketryError
from pipeline.progress import Progress
from pipeline.results.workspace import Workspace
from pipeline.sources.files import listing

State = dict[str, list[list[str | int]] | None]


def state(patterns: list[str]) -> State:
    """For each path, folder or glob: the name, size and time of each file that it takes in."""
    found: State = {}
    for pattern in patterns:
        try:
            found[pattern] = [
                [str(file), file.stat().st_size, file.stat().st_mtime_ns] for file in listing.watched(pattern)
            ]
        except (BasketryError, OSError):
            found[pattern] = None
    return found


def is_unchanged(stamp: Path) -> bool:
    try:
        recorded = json.loads(stamp.read_text(encoding="utf-8"))
        has_outputs = all(Path(each).exists() for each in recorded["outputs"])
        return (
            has_outputs
            and state(list(recorded["inputs"])) == recorded["inputs"]
            and _has_tables(Path(recorded["db"]), recorded["tables"])
        )
    except (BasketryError, OSError, ValueError, KeyError):
        return False


def _has_tables(db: Path, tables: list[list[Any]]) -> bool:
    """Whether each is still there, as the job's own run left it."""
    with closing(Workspace(db, Progress(quiet=True), touches(), writes=False)) as workspace:
        present = workspace.versions()
        with workspace.reading("main") as stored:
            ours = {at for at, entry in stored.entries.items() if entry.is_ours}
    return all((schema, table) in ours and present.get((schema, table)) == tuple(run) for schema, table, *run in tables)


if __name__ == "__main__":
    sys.exit(0 if is_unchanged(Path(sys.argv[1])) else 1)
