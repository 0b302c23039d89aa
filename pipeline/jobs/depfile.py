"""`--deps`: a dependency file for make, and the stamp file whose time says when the job last ran."""

import os
import re
from collections.abc import Iterable
from pathlib import Path

# make cannot spell other names reliably.
_SPELLABLE = re.compile(r"[\w./@+, -]+")


def stamp_path(depfile: Path) -> Path:
    return depfile.with_suffix(".stamp")


def write(depfile: Path, inputs: Iterable[str], *, has_run: bool) -> None:
    """Write the dependency file, and touch the stamp if the job has run.

    The rule has make build the inputs first, and then always call basketry, which decides whether to run.
    """
    depfile.parent.mkdir(parents=True, exist_ok=True)
    prerequisites = " \\\n  ".join(_escape(file) for file in inputs if _SPELLABLE.fullmatch(file))
    text = (
        "# Written by `basketry run --deps`, which touches the stamp only if the job has run.\n"
        f"{_escape(str(stamp_path(depfile)))}: basketry-asks {prerequisites}\n.PHONY: basketry-asks\n\n"
    )
    if prerequisites:
        text += f"# A deleted source must not stop make.\n{prerequisites}:\n"
    draft = depfile.with_name(f".{depfile.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(depfile)
    if has_run:
        stamp_path(depfile).touch()


def _escape(path: str) -> str:
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")
