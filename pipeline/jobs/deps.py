"""`--deps`: a dependency file for make, and the stamp that it describes."""

import json
import os
import re
import shlex
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from pipeline.jobs import changes
from pipeline.jobs.reading import Job, inputs
from pipeline.jobs.tables_read import reads_unwatched

# make cannot spell other names reliably. The stamp watches those files too.
_SPELLABLE = re.compile(r"[\w./@+, -]+")


@contextmanager
def recording(job: Job, deps: Path) -> Iterator[None]:
    """Write the files once the job has finished, as of its start, so that a change during the run counts."""
    deps.parent.mkdir(parents=True, exist_ok=True)
    patterns = [each for step in job.steps for each in inputs(step) if Path(each) != job.db]
    started, before = time.time_ns(), changes.state([str(job.path), *patterns])
    yield
    stamp = deps.with_suffix(".stamp")
    outputs = [str(job.db), *(str(output) for step in job.steps if (output := getattr(step, "output", None)))]
    files = [str(file[0]) for found in before.values() for file in found or () if int(file[2]) <= started]
    _replace(deps, _rules(stamp, files, is_always_stale=reads_unwatched(job)))
    _replace(stamp, json.dumps({"inputs": before, "outputs": outputs}))
    os.utime(stamp, ns=(started, started))


def _rules(stamp: Path, files: list[str], *, is_always_stale: bool) -> str:
    target = _spelt(str(stamp))
    named = " \\\n  ".join(_spelt(file) for file in dict.fromkeys(files) if _SPELLABLE.fullmatch(file))
    command = shlex.join([sys.executable, "-m", changes.__name__, str(stamp.absolute())])
    check = command.replace("$", "$$").replace("#", r"\#")
    trigger, reason = f"$(shell {check} || echo basketry-changed)", "also runs when a file comes, goes or is swapped"
    if is_always_stale:
        trigger, reason = "basketry-changed", "reads a database that it did not fill, so it always runs"
    return (
        f"# Written by `basketry run --deps`.\n{target}: {named}\n\n# The job {reason}.\n"
        f"basketry-trigger := {trigger}\n{target}: $(basketry-trigger)\n.PHONY: basketry-changed\n\n"
        + (f"# A deleted source must not stop make.\n{named}:\n" if named else "")
    )


def _spelt(path: str) -> str:
    return re.sub(r"([ #:])", r"\\\1", path).replace("$", "$$")


def _replace(path: Path, text: str) -> None:
    draft = path.with_name(f".{path.name}.{os.getpid()}")
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)
