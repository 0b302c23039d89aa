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

Given = TypeVar("Given", bound=Options)


@dataclass(frozen=True)
class Command(Generic[Given]):
    options: type[Given]
    # It stages its tables in the workspace. It imports what it needs, so that no other command waits for that.
    work: Callable[[Workspace, Given], Outcome]
    summary: Callable[[Finished], Summary]
    writes: Sequence[Table] = ()
    # The tables that its new result makes stale, and that go unless it has written them again.
    outdates: Sequence[Table] = ()
    # The stored tables of which it needs one.
    builds_on: Sequence[Table] = ()
    # For a command that sends published results elsewhere: whether they are there. In a job it runs last.
    is_delivered: Callable[[Workspace, Given], bool] | None = None

    def written(self, options: Given) -> list[str]:
        """The tables that this call may write. With none, it leaves the database alone."""
        return [table.name for table in self.writes if options.is_stored]
