"""Files that a run writes beside the database. Each takes its target's place only once the whole run has succeeded."""

import os
import shutil
from pathlib import Path

from pipeline.errors import InputError
from pipeline.results.locks import Scratch


class Outputs:
    def __init__(self, db: Path | None) -> None:
        self._db = db
        self._drafts: list[tuple[Scratch, Path, Path]] = []

    def draft(self, target: str | os.PathLike[str]) -> Path:
        """Where to write the file for now."""
        if Path(target).parts[:1] == ("s3:",):
            raise InputError("--output is a file on this machine. To put tables at an s3:// address, use `export`.")
        path = Path(target).expanduser().resolve()
        if path == self._db or path.is_dir():
            raise InputError(
                f"--output: {target} is {'a folder' if path.is_dir() else 'the database'}. Name another file."
            )
        if not path.parent.is_dir():
            raise InputError(f"--output: there is no folder {path.parent}. Make it first.")
        folder = Scratch(path.parent)
        self._drafts.append((folder, folder.path / f"draft{Path(target).suffix}", path))
        return self._drafts[-1][1]

    @property
    def drafts(self) -> dict[Path, Path]:
        """By their targets."""
        return {path: draft for _, draft, path in self._drafts}

    def place(self) -> None:
        for _, draft, path in self._drafts:
            if path.exists():
                shutil.copymode(path, draft)
            draft.replace(path)
        self.discard()

    def discard(self) -> None:
        while self._drafts:
            self._drafts.pop()[0].remove()
