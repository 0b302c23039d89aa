"""`--deps`: a dependency file for make, and the stamp that it describes."""

import json
import os
import re
import shlex
import sys
from pathlib import Path

from pipeline.commands import written
from pipeline.jobs import changes
from pipeline.jobs.reading import Job
from pipeline.results.database import Entries, key
from pipeline.results.versions import Versions

# make cannot spell other names reliably. The stamp watches those files too.
_SPELLABLE = re.compile(r"[\w./@+, -]+")


def record(job: Job, versions: Versions, published: Entries) -> None:
    """Write the files for a job that has finished, as of its start."""
    assert job.deps
    job.deps.parent.mkdir(parents=True, exist_ok=True)
    stamp = job.deps.with_suffix(".stamp")
    outputs = [str(output) for step in job.steps if (output := getattr(step, "output", None))]
    own = {key(step.name, table) for step in job.steps for table in written(step)} & published.keys()
    files = [str(file[0]) for found in job.inputs.values() for file in found or () if int(file[2]) <= job.started]
    _replace(job.deps, _rules(stamp, files, is_always_stale=job.is_unwatched))
    tables = [[*at, *versions[at]] for at in sorted(own)]
    _replace(stamp, json.dumps({"inputs": job.inputs, "outputs": outputs, "db": str(job.db), "tables": tables}))
    os.utime(stamp, ns=(job.started, job.started))


def _rules(stamp: Path, files: list[str], *, is_always_stale: bool) -> str:
    target = _spelt(str(stamp))
    named = " \\\n  ".join(_spelt(file) for file in dict.fromkeys(files) if _SPELLABLE.fullmatch(file))
    # Without -P, a pipeline.py in make's folder would be imported in place of this package.
    command = shlex.join([sys.executable, "-P", "-m", changes.__name__, str(stamp.absolute())])
    # Versions of make differ on a # within a function's call, but not on one in a variable.
    check = "basketry-check := " + command.replace("$", "$$").replace("#", r"\#")
    trigger = f"{check}\nbasketry-trigger := $(shell $(basketry-check) || echo basketry-changed)"
    reason = "also runs when a file comes, goes or is swapped, or another run replaces its tables"
    if is_always_stale:
        trigger = "basketry-trigger := basketry-changed"
        reason = "depends on a database that it did not fill, a macro or the clock, so it always runs"
    return (
        f"# Written by `basketry run --deps`.\n{target}: {named}\n\n# The job {reason}.\n"
        f"{trigger}\n{target}: $(basketry-trigger)\n.PHONY: basketry-changed\n\n"
        + (f"# A deleted source must not stop make.\n{named}:\n" if named else "")
    )


def _spelt(path: str) -> str:
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
