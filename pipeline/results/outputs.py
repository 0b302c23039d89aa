"""Files that a run writes beside the database. Each takes its target's place only once the whole run has succeeded."""

import os
import shutil
from pathlib import Path

from pipeline.errors import InputError
from pipeline.results.locks import ScratchFolder


class Outputs:
    """The drafts of a run's output files, each in a scratch folder beside its target."""

    def __init__(self, db: Path | None) -> None:
        self._db = db
        # Each draft's path, by its target's.
        self.drafts: dict[Path, Path] = {}
        self._folders: list[ScratchFolder] = []

    def draft(self, target: str | os.PathLike[str]) -> Path:
        """Return the path at which to write the file until `place` is called."""
        if Path(target).parts[:1] == ("s3:",):
            raise InputError("--output is a file on this machine. To put tables at an s3:// address, use `export`.")
        path = Path(target).expanduser().resolve()
        if path == self._db or path.is_dir():
            what = "a folder" if path.is_dir() else "the database"
            raise InputError(f"--output: {target} is {what}. Name another file.")
        if not path.parent.is_dir():
            raise InputError(f"--output: there is no folder {path.parent}. Make it first.")
        self._folders.append(folder := ScratchFolder(path.parent))
        self.drafts[path] = folder.path / f"draft{Path(target).suffix}"
        return self.drafts[path]

    def place(self) -> None:
        for path, draft in self.drafts.items():
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        self.discard()

    def discard(self) -> None:
        self.drafts.clear()
        while self._folders:
            self._folders.pop().remove()
