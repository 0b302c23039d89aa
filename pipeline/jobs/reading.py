"""A job file, checked whole before any of it runs."""

import dataclasses
import glob
import os
import tomllib
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from pipeline.commands import COMMANDS
from pipeline.errors import BasketryError, InputError
from pipeline.options.common import DEFAULT_DB, Options
from pipeline.options.fields import is_given
from pipeline.options.jobs import RunOptions
from pipeline.sources.conditions import references, user_sql
from pipeline.sources.files import listing, paths
from pipeline.sources.source import as_list, is_address, located, lookups_of, split_lookup
from pipeline.text import listed, suggestion

# A key at the top of the file applies to every step that does not set it.
_SHARED = [field.name for field in dataclasses.fields(Options)]
_INPUTS = ("source", "hierarchy", "file", "profile", "names")


@dataclass(frozen=True)
class Job:
    path: Path
    db: Path
    steps: list[Options]
    deps: Path | None
    is_conditional: bool
    # Each file's stamp, taken before any work, so that a change during the run counts.
    inputs: dict[str, str]


def read_job(options: RunOptions) -> Job:
    path = Path(str(options.job)).absolute()
    with _within(str(options.job)):
        shared = _parse(path)
        steps = shared.pop("step", None)
        shared = _keys(shared, [*_SHARED, "step"], "the top of a job")
        if not isinstance(steps, list) or not steps or not all(isinstance(step, dict) for step in steps):
            raise InputError("it has no steps. Start each with a line that says [[step]].")
        shared["db"] = _beside(path.parent, Options(**{"db": DEFAULT_DB, **shared}).db)
        given = {key: getattr(options, key) for key in _SHARED if is_given(options, key)}
        checked, patterns = list[Options](), list[str]()
        for number, step in enumerate(steps, 1):
            with _within(f"step {number}"):
                as_written = _step(path, step, shared, given)
                checked.append(_placed(as_written, path.parent))
                patterns += inputs(as_written)
        for number, each in enumerate(checked, 1):
            with _within(f"step {number}"):
                _check_inputs(each, [output for step in checked for output in _outputs(step)])
    db = Path(str(checked[0].db))
    patterns += [each for step in checked for text in texts(step) for each in references.named_in(text).files]
    stamps: dict[str, str] = {}
    for pattern in [str(path), *(each for each in patterns if Path(each) != db)]:
        with suppress(BasketryError):  # The step that reads it will say what is wrong.
            stamps |= {str(file): listing.lasting(file, listing.stamp(file)) for file in listing.watched(pattern)}
    deps = Path(options.deps) if options.deps else None
    return Job(path, db, checked, deps, options.if_changed or bool(deps), stamps)


def texts(step: Options) -> list[str]:
    """The SQL in a step's options."""
    return [text for key in ("query", "where", "amount") if (text := getattr(step, key, None))]


def inputs(step: Options) -> list[str]:
    """The files, folders and globs that a step's options name."""
    sources = [*(located(getattr(step, key, None)) for key in _INPUTS), *(each.source for each in lookups_of(step))]
    if getattr(step, "is_on_spark", False):
        sources[0] = sources[0].for_spark()
    return [each for source in sources for each in source.paths]


def _placed(step: Options, folder: Path) -> Options:
    """The step, with the files that its SQL names found from the job's folder."""
    if file := getattr(step, "file", None):
        step = dataclasses.replace(step, file=None, query=user_sql.read(file))  # type: ignore[call-arg]
    keys = ("where", "amount") if located(getattr(step, "source", None)).postgres else ("query", "where", "amount")
    texts = {key: text for key in keys if "'" in (text := getattr(step, key, None) or "") or '"' in text}
    placed: dict[str, Any] = {key: references.placed(text, partial(_beside, folder)) for key, text in texts.items()}
    return dataclasses.replace(step, **placed)


def _parse(path: Path) -> dict[str, Any]:
    try:
        return tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"it is not valid TOML: {error}. Text goes in quotes, and a path with \\ in single ones."
        ) from None


def _step(path: Path, step: dict[str, Any], shared: dict[str, Any], given: dict[str, Any]) -> Options:
    command = step.get("command")
    if not isinstance(command, str) or command not in COMMANDS:
        misspelt = "".join(f" Did you mean 'command' for {key!r}?" for key in step if suggestion(key, ["command"]))
        hint = suggestion(str(command), COMMANDS) if command else misspelt
        raise InputError(f"command must be one of {listed(COMMANDS)}; got {command!r}.{hint}")
    if "db" in step:
        raise InputError(
            "a job has one database, so that it can publish all or nothing. Move db to the top of the file."
        )
    kind: type[Options] = COMMANDS[command].options
    values = _keys(step, ["command", *(field.name for field in dataclasses.fields(kind))], command)
    del values["command"]
    if output := getattr(kind, "output", None):  # Its default is beside the job too.
        values.setdefault("output", output)
    for key in values.keys() & {*_INPUTS, "output", "to"}:
        if not all(isinstance(each, str) and each for each in as_list(values[key])) or not values[key]:
            raise InputError(f"{key} must be a path in quotes; got {values[key]!r}.")
        placed = [_beside(path.parent, each) for each in as_list(values[key])]
        values[key] = placed if isinstance(values[key], list) else placed[0]
    if "lookup" in values:
        values["lookup"] = [_lookup_beside(path.parent, each) for each in as_list(values["lookup"])]
    options = kind(**{**shared, **values, **given})
    if text := getattr(options, "where", None):  # An amount may be a column's name, which only its source can show.
        user_sql.expression("where", text)
    if command != "sql" and not located(values.get("source")).postgres and (text := getattr(options, "query", None)):
        user_sql.query(text)
    return options


def _keys(table: dict[str, Any], known: list[str], owner: str) -> dict[str, Any]:
    """A key may be spelt with hyphens, as its option is."""
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise InputError("a key is given twice, once with - and once with _. Keep one.")
    for key in values:
        if key not in known:
            raise InputError(
                f"{owner} has no key {key!r}.{suggestion(key, known) or f' Its keys are: {listed(known, 40)}.'}"
            )
    return values


def _beside(folder: Path, given: object) -> str:
    if is_address(str(given)):
        return str(given)
    path = Path(str(given)).expanduser()
    is_glob = glob.has_magic(str(path)) and not (folder / path).exists()
    return os.path.normpath(Path(glob.escape(str(folder)) if is_glob else folder) / path)


def _lookup_beside(folder: Path, given: object) -> str:
    """A name that is no file's stays as it is, for it may be a table's."""
    if not isinstance(given, str) or not given:
        raise InputError(f"lookup must be a file or a table, in quotes; got {given!r}.")
    place, keys = split_lookup(given)
    is_file = (folder / place).exists() or glob.has_magic(place) or os.sep in place
    return f"{_beside(folder, place)}{':' * bool(keys)}{keys}" if is_file and not is_address(given) else given


def _outputs(step: Options) -> list[str]:
    """An export stands for one of its files."""
    exported = [f"{folder}/latest/rules.csv" for folder in located(getattr(step, "to", None)).paths]
    return [*filter(None, [getattr(step, "output", None)]), *exported]


def _check_inputs(step: Options, outputs: list[str]) -> None:
    for pattern in inputs(step):
        for output in outputs:
            if paths.takes_in(pattern, output):
                raise InputError(
                    f"{pattern} takes in {output}, which this job writes only when it has finished. "
                    "Read the table that it comes from, or write it to another folder."
                )
        if Path(pattern) != Path(str(step.db)):
            paths.reach([pattern], may_be_a_table=True)


@contextmanager
def _within(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
