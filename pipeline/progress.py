"""What a run says on standard error while it works: live on a terminal, plain timestamped lines elsewhere."""

import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import dataclass, field

from pipeline.errors import BasketryError, StatementError
from pipeline.secrets import redacted
from pipeline.text import printable


@dataclass
class Step:
    """A piece of work. Whoever does it says in `detail` what came of it."""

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
    quiet: bool = False
    show_sql: bool = False
    # The command line logs its steps to a pipe. A Python function shows them on a terminal only.
    logs: bool = False
    notices: list[str] = field(default_factory=list)

    @contextmanager
    def step(self, title: str) -> Iterator[Step]:
        step = Step(title)
        is_live = not self.quiet and sys.stderr.isatty()
        with _spinner(step) if is_live else nullcontext():
            try:
                yield step
            except StatementError as error:
                error.step = error.step or title
                raise
        if is_live:
            from rich.console import Console

            Console(stderr=True).print("[green]✓[/]", step.__rich__())
        elif self.logs and not self.quiet:
            _log(f"{title}: {step.detail or 'done'} ({step.seconds:.2f} s)")

    @contextmanager
    def hushed(self) -> Iterator[None]:
        """For work within a step that has steps of its own."""
        before, self.quiet = self.quiet, True
        try:
            yield
        finally:
            self.quiet = before

    @contextmanager
    def part(self, heading: str) -> Iterator[None]:
        """One of a job's steps. Its heading is logged, and goes before any error from it."""
        if heading and not self.quiet:
            _log(heading, is_stamped=not sys.stderr.isatty())
        try:
            yield
        except BasketryError as error:
            error.args = (f"{heading}: {error}" if heading else str(error),)
            raise

    def tick(self, step: Step, detail: str) -> None:
        """News from within a step, such as one pass of many."""
        step.detail = detail
        if self.logs and not self.quiet and not sys.stderr.isatty():
            _log(f"{step.title}: {detail} ({step.seconds:.2f} s)")

    def say(self, text: str) -> None:
        """A line of the log."""
        if not self.quiet and (self.logs or sys.stderr.isatty()):
            _log(text, is_stamped=not sys.stderr.isatty())

    def notice(self, text: str) -> None:
        """Something that the user should know about the result. `--quiet` does not hide it."""
        if (text := redacted(text)) not in self.notices:
            self.notices.append(text)
            _log(f"note: {text}", is_stamped=self.logs and not sys.stderr.isatty())

    def statement(self, text: str) -> None:
        if self.show_sql:
            print(printable(redacted(text), keep="\n") + ";\n", file=sys.stderr)


def _spinner(step: Step) -> AbstractContextManager[object]:
    from rich.console import Console

    return Console(stderr=True).status(step)  # type: ignore[arg-type]


def _log(line: str, *, is_stamped: bool = True) -> None:
    stamp = time.strftime("%Y-%m-%d %H:%M:%S ") if is_stamped else ""
    print(stamp + printable(redacted(line)), file=sys.stderr, flush=True)
