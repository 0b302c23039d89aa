"""The options of `run`."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from pipeline.errors import InputError
from pipeline.options.common import Options
from pipeline.options.fields import FILE, SWITCH, option


@dataclass(frozen=True)
class RunOptions(Options):
    """Run the steps of a job file, and publish all of them or none. Options given here override the file's own."""

    command: ClassVar[str] = "run"
    topic: ClassVar[str] = "Jobs"
    example: ClassVar[str] = "shop.toml --if-changed"

    job: str | os.PathLike[str] | None = option(None, FILE, "The job file.", positional=True)
    if_changed: bool = option(False, SWITCH, "Run only if something that the job depends on has changed.")
    deps: str | os.PathLike[str] | None = option(
        None, FILE, "As --if-changed, and write this file for make to include."
    )

    def check_together(self) -> None:
        if not self.job:
            raise InputError("Name the job file, as in `basketry run nightly.toml`.")
        if self.deps and Path(self.deps).suffix not in (".d", ".mk"):
            raise InputError(f"--deps must end in .d or .mk; got {self.deps}.")
