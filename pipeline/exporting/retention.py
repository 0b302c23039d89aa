"""Removing old exports from a folder. Each starts by recording the files that it will write, and only those ever go."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pipeline import store
from pipeline.errors import BasketryError

RUN = re.compile(r"run-\d+-[0-9a-f]{8}")
_RECORD = re.compile(rf"\.({RUN.pattern})\.json")


class Written(NamedTuple):
    """The record of one export."""

    folder: str
    # In nanoseconds since 1970.
    started: int
    files: Sequence[str]


def record_path(folder: str, run: str) -> str:
    """It is beside the export's own folder, so that a reader of that finds only tables."""
    return f"{folder}/.{run}.json"


def unrecorded(folder: str, previous: str | None, files: Sequence[str]) -> list[Written]:
    """Records for the exports of release 0.3.0, which kept none, if the previous one is such. `files` are its own."""
    if not previous or store.look(record_path(folder, previous)).is_file:
        return []
    names = {each.base_name for each in store.inside(folder)}
    runs = [each for each in names if RUN.fullmatch(each) and f".{each}.json" not in names]
    return [Written(each, 1 if each == previous else 0, files) for each in runs]


def remove_old(folder: str, latest: str, previous: str | None) -> None:
    """The previous export stays, for readers that have begun. What cannot go now goes with the next."""
    with suppress(OSError, BasketryError, ValueError):
        runs = [found[1] for each in store.inside(folder) if (found := _RECORD.fullmatch(each.base_name))]
        records = {run: Written(**json.loads(store.content(record_path(folder, run)))) for run in runs}
        # Nothing makes exports to S3 take turns, so one that started after the previous one may still be writing.
        newest = math.inf
        if store.is_remote(folder):
            newest = records[previous].started if previous in records else 0
        for run, record in records.items():
            if run not in (latest, previous) and record.started < newest:
                remove(folder, record)


def remove(folder: str, record: Written) -> None:
    with suppress(OSError, BasketryError):
        system, key = store.located(place := f"{folder}/{record.folder}")
        present = {each.base_name for each in store.inside(place)}
        if present <= set(record.files):
            with suppress(FileNotFoundError):
                system.delete_dir(key)
        else:
            for file in present & set(record.files):
                system.delete_file(f"{key}/{file}")
        system.delete_file(store.located(record_path(folder, record.folder))[1])
