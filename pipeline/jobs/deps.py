"""`--deps`: a dependency file for make, and the stamp that it describes."""

import os
import re
from pathlib import Path

from pipeline.jobs.reading import Job

# make cannot spell other names reliably.
_SPELLABLE = re.compile(r"[\w./@+, -]+")


def record(job: Job, *, has_run: bool) -> None:
    """make always asks, and learns from the stamp's time whether the job ran. It builds the named files first."""
    assert job.deps
    job.deps.parent.mkdir(parents=True, exist_ok=True)
    stamp = job.deps.with_suffix(".stamp")
    named = " \\\n  ".join(_spelt(file) for file in job.inputs if _SPELLABLE.fullmatch(file))
    _replace(
        job.deps,
        f"# Written by `basketry run --deps`, which touches the stamp only if the job has run.\n"
        f"{_spelt(str(stamp))}: basketry-asks {named}\n.PHONY: basketry-asks\n\n"
        + (f"# A deleted source must not stop make.\n{named}:\n" if named else ""),
    )
    if has_run:
        stamp.touch()


def _spelt(path: str) -> str:
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
