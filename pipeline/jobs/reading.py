"""Reading a job file, and checking all of it before any step runs."""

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
from pipeline.commands.sql import SqlOptions
from pipeline.engines import failures
from pipeline.errors import BasketryError, InputError
from pipeline.jobs import dependencies
from pipeline.options.common import DEFAULT_DB, Options, SourceOptions
from pipeline.options.fields import Resource, kind_of
from pipeline.options.jobs import RunOptions
from pipeline.sources.conditions import references, user_sql
from pipeline.sources.files import listing, paths
from pipeline.sources.source import as_list, is_address, parse_source, split_lookup
from pipeline.text import listed, suggestion


@dataclass(frozen=True)
class Job:
    """A checked job file. The paths in its steps are absolute."""

    path: Path
    db: Path
    steps: list[Options]
    # The dependency file to write for make.
    depfile: Path | None
    # Whether it is to run only if something has changed.
    is_conditional: bool
    # Each input file's stamp. They are taken before any work, so that a change during the run counts.
    inputs: dict[str, str]


@failures.system_errors(None)
def read_job(options: RunOptions) -> Job:
    """Read and check the job file. The options of every command that `run` was given override the file's."""
    path = Path(str(options.job)).absolute()
    with _prefix_errors(str(options.job)):
        defaults, step_tables = _split_file(path)
        steps, patterns = list[Options](), [str(path)]
        for number, table in enumerate(step_tables, 1):
            with _prefix_errors(f"step {number}"):
                step = _parse_step(path.parent, table, defaults, options.common_options)
                steps.append(_resolve_sql(path.parent, step))
                patterns += dependencies.input_paths(step)  # Before its SQL was read in, so that --file counts.
        outputs = [output for step in steps for output in dependencies.output_paths(step)]
        for number, step in enumerate(steps, 1):
            with _prefix_errors(f"step {number}"):
                _check_inputs(step, outputs)
    for step in steps:
        patterns += [file for text in dependencies.sql_texts(step).values() for file in references.named_in(text).files]
    db, depfile = Path(str(steps[0].db)), Path(options.deps) if options.deps else None
    stamps = _file_stamps([pattern for pattern in patterns if Path(pattern) != db])
    return Job(path, db, steps, depfile, options.if_changed or bool(depfile), stamps)


def _split_file(path: Path) -> tuple[dict[str, Any], list[dict[str, Any]]]:
    """Return the keys at the top of the file, which are defaults for every step, and each step's own keys."""
    try:
        document = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except OSError as error:
        raise InputError(f"it cannot be read ({error.strerror}). Check the path.") from None
    except UnicodeError:
        raise InputError("it is not UTF-8 text. Save it as UTF-8.") from None
    except tomllib.TOMLDecodeError as error:
        raise InputError(
            f"it is not valid TOML: {error}. Text goes in quotes, and a path with \\ in single ones."
        ) from None
    steps = document.pop("step", None)
    defaults = _check_keys(document, [*_option_names(Options), "step"], "the top of a job")
    if not isinstance(steps, list) or not steps or not all(isinstance(step, dict) for step in steps):
        raise InputError("it has no steps. Start each with a line that says [[step]].")
    db = Options(**{"db": DEFAULT_DB, **defaults}).db
    return defaults | {"db": _resolve_path(path.parent, str(db))}, steps


def _parse_step(folder: Path, table: dict[str, Any], defaults: dict[str, Any], overrides: dict[str, Any]) -> Options:
    """Make one [[step]] into its command's options, with their paths resolved from the job's folder."""
    command = table.get("command")
    if not isinstance(command, str) or command not in COMMANDS:
        misspelt = "".join(f" Did you mean 'command' for {key!r}?" for key in table if suggestion(key, ["command"]))
        hint = suggestion(str(command), COMMANDS) if command else misspelt
        raise InputError(f"command must be one of {listed(COMMANDS)}; got {command!r}.{hint}")
    if "db" in table:
        raise InputError(
            "a job has one database, so that it can publish all or nothing. Move db to the top of the file."
        )
    options_class: type[Options] = COMMANDS[command].options
    values = _check_keys(table, ["command", *_option_names(options_class)], command)
    del values["command"]
    for field in dataclasses.fields(options_class):
        # A default path, such as the report's, is beside the job too.
        if (value := values.get(field.name, field.default)) is None:
            continue
        match kind_of(field).refers_to:
            case Resource.INPUT | Resource.OUTPUT | Resource.DESTINATION:
                values[field.name] = _resolve_paths(folder, field.name, value)
            case Resource.LOOKUP:
                values[field.name] = [_resolve_lookup(folder, each) for each in as_list(value)]
    step = options_class(**defaults | values | overrides)
    # The SQL of an amount is not checked here. It may be a column's name, which only its source can show.
    if isinstance(step, SourceOptions):
        if step.where:
            user_sql.expression("where", step.where)
        if step.query and not parse_source(step.source).postgres:
            user_sql.query(step.query)
    return step


def _option_names(options_class: type[Options]) -> list[str]:
    return [field.name for field in dataclasses.fields(options_class)]


def _check_keys(table: dict[str, Any], known: list[str], owner: str) -> dict[str, Any]:
    """Refuse unknown keys, and return the table with underscores in place of the hyphens in its keys."""
    values = {key.replace("-", "_"): value for key, value in table.items()}
    if len(values) < len(table):
        raise InputError("a key is given twice, once with - and once with _. Keep one.")
    for key in values:
        if key not in known:
            hint = suggestion(key, known) or f" Its keys are: {listed(known, 40)}."
            raise InputError(f"{owner} has no key {key!r}.{hint}")
    return values


def _resolve_paths(folder: Path, key: str, value: object) -> str | list[str]:
    if not value or not all(isinstance(each, str) and each for each in as_list(value)):
        raise InputError(f"{key} must be a path in quotes; got {value!r}.")
    resolved = [_resolve_path(folder, each) for each in as_list(value)]
    return resolved if isinstance(value, list) else resolved[0]


def _resolve_path(folder: Path, text: str) -> str:
    """Make a path or a glob absolute, starting from the job's folder. An address stays as it is."""
    if is_address(text):
        return text
    path = Path(text).expanduser()
    is_glob = glob.has_magic(str(path)) and not (folder / path).exists()
    return os.path.normpath(Path(glob.escape(str(folder)) if is_glob else folder) / path)


def _resolve_lookup(folder: Path, lookup: object) -> str:
    """Make the path of a lookup absolute. A name that is no file's stays as it is, for it may be a table's."""
    if not isinstance(lookup, str) or not lookup:
        raise InputError(f"lookup must be a file or a table, in quotes; got {lookup!r}.")
    place, keys = split_lookup(lookup)
    is_file = (folder / place).exists() or glob.has_magic(place) or os.sep in place
    if not is_file or is_address(lookup):
        return lookup
    path = _resolve_path(folder, place)
    return f"{path}:{keys}" if keys else path


def _resolve_sql(folder: Path, step: Options) -> Options:
    """Return the step with its SQL read from any file, and with absolute paths for the files that the SQL names."""
    if isinstance(step, SqlOptions) and step.file:
        step = dataclasses.replace(step, file=None, query=user_sql.read(step.file))
    texts = dependencies.sql_texts(step)
    if dependencies.source(step).postgres:
        texts.pop("query", None)  # The server runs it, so it names no files.
    resolved: dict[str, Any] = {
        option: references.replace_paths(text, partial(_resolve_path, folder))
        for option, text in texts.items()
        if "'" in text or '"' in text
    }
    return dataclasses.replace(step, **resolved)


def _check_inputs(step: Options, outputs: list[str]) -> None:
    """Refuse an input that is missing, or that would take in one of the job's own outputs."""
    for pattern in dependencies.input_paths(step):
        for output in outputs:
            if paths.would_read(pattern, output):
                raise InputError(
                    f"{pattern} takes in {output}, which this job writes only when it has finished. "
                    "Read the table that it comes from, or write it to another folder."
                )
        if Path(pattern) != Path(str(step.db)):
            paths.expand([pattern], may_be_a_table=True)


def _file_stamps(patterns: list[str]) -> dict[str, str]:
    stamps: dict[str, str] = {}
    for pattern in patterns:
        with suppress(BasketryError):  # The step that reads it will say what is wrong.
            files = listing.candidate_files(pattern)
            stamps |= {str(file): listing.stored_stamp(file, listing.stamp(file)) for file in files}
    return stamps


@contextmanager
def _prefix_errors(place: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{place}: {error}") from error
