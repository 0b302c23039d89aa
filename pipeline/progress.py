"""What a run says on standard error while it works: live on a terminal, plain timestamped lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, field

from pipeline.errors import StatementError
from pipeline.secrets import redacted
from pipeline.text import printable


@dataclass
class Step:
    """A timed piece of work. The code that does it sets `detail` to a short account of the result."""

    title: str
    detail: str = ""
    started: float = field(default_factory=time.perf_counter)

    @property
    def seconds(self) -> float:
        return time.perf_counter() - self.started

    def __rich__(self) -> object:
        from rich.text import Text

        return Text.assemble(f"{self.title:<12} {printable(redacted(self.detail))} ", (f"{self.seconds:.1f} s", "dim"))


@dataclass
class Progress:
    """Reports steps, notices and SQL on standard error, with passwords removed."""

    quiet: bool = False
    show_sql: bool = False
    # The command line logs its steps to a pipe. A Python function shows them on a terminal only.
    logs: bool = False
    notices: list[str] = field(default_factory=list)
    _is_muted: bool = False

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        """Time the block, and show its title: beside a spinner on a terminal, or else in the log when it ends."""
        step = Step(title)
        terminal = None
        if not self.quiet and sys.stderr.isatty():
            from rich.console import Console

            terminal = Console(stderr=True)
        with terminal.status(step) if terminal else nullcontext():  # type: ignore[arg-type]
            try:
                yield step
            except StatementError as error:
                error.step = error.step or title
                raise
        if terminal:
            terminal.print("[green]✓[/]", step.__rich__())
        else:
            self.log(f"{title}: {step.detail or 'done'} ({step.seconds:.2f} s)")

    @contextmanager
    def hushed(self) -> Iterator[None]:
        """Hide the steps within the block, which are parts of a larger step."""
        before, self.quiet = self.quiet, True
        try:
            yield
        finally:
            self.quiet = before

    @contextmanager
    def muted(self) -> Iterator[None]:
        """Hide the notices within the block too. It is for a trial, whose notices might not hold for the real work."""
        before, self._is_muted = self._is_muted, True
        try:
            with self.hushed():
                yield
        finally:
            self._is_muted = before

    def heading(self, text: str) -> None:
        """Announce one of a job's steps. Unlike the log, this reaches a Python program's pipe too."""
        if not self.quiet:
            _write(text, is_stamped=not sys.stderr.isatty())

    def tick(self, step: Step, detail: str) -> None:
        """Update the detail of a step that is still running, as after one pass of many."""
        step.detail = detail
        if not sys.stderr.isatty():  # On a terminal, the spinner shows it.
            self.log(f"{step.title}: {detail} ({step.seconds:.2f} s)")

    def log(self, text: str) -> None:
        if not self.quiet and (self.logs or sys.stderr.isatty()):
            _write(text, is_stamped=not sys.stderr.isatty())

    def notice(self, text: str) -> None:
        """Tell the user something about the result, once. `--quiet` does not hide it."""
        if not self._is_muted and (text := redacted(text)) not in self.notices:
            self.notices.append(text)
            _write(f"note: {text}", is_stamped=self.logs and not sys.stderr.isatty())

    def statement(self, text: str) -> None:
        if self.show_sql:
            print(printable(redacted(text), keep="\n") + ";\n", file=sys.stderr)


def _write(line: str, *, is_stamped: bool) -> None:
    stamp = time.strftime("%Y-%m-%d %H:%M:%S ") if is_stamped else ""
    print(stamp + printable(redacted(line)), file=sys.stderr, flush=True)
