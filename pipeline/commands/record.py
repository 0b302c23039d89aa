"""All that the command line, a job and a Python function know of a command."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Generic, TypeVar

from pipeline.options.common import Options
from pipeline.reporting.grid import Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.results.runs import Outcome
from pipeline.results.schema import Table

if TYPE_CHECKING:
    from pipeline.results.workspace import Workspace

OptionsT = TypeVar("OptionsT", bound=Options)


@dataclass(frozen=True)
class Command(Generic[OptionsT]):
    options: type[OptionsT]
    # Stages the command's tables in the workspace. It imports what it needs, so that no other command waits for that.
    work: Callable[[Workspace, OptionsT], Outcome]
    summary: Callable[[Finished], Summary]
    writes: Sequence[Table] = ()
    # The tables that a new result makes stale. They are removed unless the command has written them again.
    outdates: Sequence[Table] = ()
    # The command needs at least one of these tables to be stored already.
    builds_on: Sequence[Table] = ()
    # For a command whose work is to run others: those that may store tables. It has no row of its own in the history.
    runs: Sequence[str] = ()
    # Set for a command that copies published results elsewhere, which a job runs last. Tells whether they are there.
    is_exported: Callable[[Workspace, OptionsT], bool] | None = None
