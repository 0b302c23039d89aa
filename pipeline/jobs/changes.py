"""Whether a job's files have changed since its stamp was written. The dependency file has make run this module.

make alone compares times, so it would miss a new file, a deleted one, and one that was copied in with an old time.
"""

import json
import sys
from pathlib import Path

from pipeline.errors import InputError
from pipeline.sources import paths

State = dict[str, list[list[str | int]] | None]


def state(patterns: list[str]) -> State:
    """For each path, folder or glob: the name, size and time of each file that it takes in."""
    found: State = {}
    for pattern in patterns:
        try:
            found[pattern] = [
                [str(file), file.stat().st_size, file.stat().st_mtime_ns] for file in paths.expand(pattern)
            ]
        except (InputError, OSError):
            found[pattern] = None
    return found


def is_unchanged(stamp: Path) -> bool:
    try:
        recorded = json.loads(stamp.read_text(encoding="utf-8"))
    except (OSError, ValueError):
        return False
    return state(list(recorded["inputs"])) == recorded["inputs"] and all(
        Path(each).exists() for each in recorded["outputs"]
    )


if __name__ == "__main__":
    sys.exit(0 if is_unchanged(Path(sys.argv[1])) else 1)
