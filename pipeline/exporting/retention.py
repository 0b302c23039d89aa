"""Removing old exports from a folder. Each first lists the files that it will write, and only those are removed."""

import json
import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import NamedTuple

from pipeline import store
from pipeline.errors import BasketryError

SUBFOLDER = re.compile(r"run-\d+-[0-9a-f]{8}")
_LIST_FILE = re.compile(rf"\.({SUBFOLDER.pattern})\.json")


class FileList(NamedTuple):
    """The files of one export. It is stored as JSON, under the names of these fields."""

    # The name of its subfolder.
    folder: str
    # In nanoseconds since 1970.
    started: int
    files: Sequence[str]


def list_path(folder: str, subfolder: str) -> str:
    """Return the path of an export's list. It is beside the subfolder, so that a reader of that finds only tables."""
    return f"{folder}/.{subfolder}.json"


def missing_lists(folder: str, previous: str | None, files: Sequence[str]) -> list[FileList]:
    """Make lists for the exports of release 0.3.0, which kept none, if the previous export is one of those.

    `files` are those of the previous export.
    """
    if not previous or store.stat(list_path(folder, previous)).is_file:
        return []
    names = {each.base_name for each in store.list_folder(folder)}
    subfolders = [each for each in names if SUBFOLDER.fullmatch(each) and f".{each}.json" not in names]
    # Their times are unknown, and need only put the previous one after the others.
    return [FileList(each, 1 if each == previous else 0, files) for each in subfolders]


def remove_old(folder: str, latest: str, previous: str | None) -> None:
    """Remove all exports but the latest two, since readers may have begun the previous one. Errors are ignored."""
    with suppress(OSError, BasketryError, ValueError):
        subfolders = [match[1] for each in store.list_folder(folder) if (match := _LIST_FILE.fullmatch(each.base_name))]
        lists = {each: FileList(**json.loads(store.content(list_path(folder, each)))) for each in subfolders}
        # Nothing makes exports to S3 take turns, so one that started after the previous one may still be writing.
        cutoff = math.inf
        if store.is_remote(folder):
            cutoff = lists[previous].started if previous in lists else 0
        for subfolder, file_list in lists.items():
            if subfolder not in (latest, previous) and file_list.started < cutoff:
                remove(folder, file_list)


def remove(folder: str, file_list: FileList) -> None:
    """Remove an export's files and its list, and its subfolder if that holds nothing else."""
    with suppress(OSError, BasketryError):
        system, key = store.located(place := f"{folder}/{file_list.folder}")
        present = {each.base_name for each in store.list_folder(place)}
        if present <= set(file_list.files):
            with suppress(FileNotFoundError):
                system.delete_dir(key)
        else:
            for file in present & set(file_list.files):
                system.delete_file(f"{key}/{file}")
        system.delete_file(store.located(list_path(folder, file_list.folder))[1])
