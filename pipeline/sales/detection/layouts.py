"""Finds that a source's rows are whole baskets, and not sales lines."""

import re
from contextlib import suppress
from pathlib import Path

from pipeline.errors import InputError
from pipeline.results.workspace import Workspace
from pipeline.sales.detection import sample as samples
from pipeline.sales.detection.names import named_like
from pipeline.sales.detection.sample import SourceSample
from pipeline.sources.columns import Needs
from pipeline.sources.formats.delimited import ITEMS
from pipeline.sources.source import Source
from pipeline.statements import name, sql
from pipeline.text import fold

_ONE_HOT_CELL = r"(?i)[01]|true|false|yes|no|x"
_NUMBERED_ITEM = re.compile(r"(item|product|v)[ _]?\d+")
_LEAST_COLUMNS = 3
# Sales lines with a stray cell here and there have far more rows of one length than this.
_RAGGED_BELOW = 0.5


def of_columns(sample: SourceSample) -> dict[str, object]:
    """Give the options for a table with a column of lists, with columns of items, or with a column for each item."""
    types = sample.table.types
    key = named_like("basket", sample.columns)[:1] or named_like("vague basket", sample.columns)[:1]
    basket = {"basket": tuple(key)} if key else {}
    if len(lists := [each for each, kind in types.items() if kind.endswith("]")]) == 1:
        return {"layout": "list", "item": lists[0], **basket}
    if sum(bool(_NUMBERED_ITEM.fullmatch(fold(each))) for each in types) >= max(_LEAST_COLUMNS, len(types) - 2):
        return {"layout": "list"}
    marks = [each for each in sample.columns if each not in key]
    is_mark = "regexp_full_match($text, $pattern)"
    tests = (sample.share(sql(is_mark, text=sample.text(each), pattern=_ONE_HOT_CELL)) for each in marks[-20:])
    return {"layout": "onehot", **basket} if len(marks) >= _LEAST_COLUMNS and all(x == 1 for x in tests) else {}


def is_ragged(workspace: Workspace, source: Source) -> bool:
    """Whether a text file's rows have so many different lengths that each must be a list of items."""
    if source.paths and all(Path(each).suffix == ".dat" for each in source.paths):
        return True
    with suppress(InputError):
        sample = samples.take(workspace, source, Needs(is_ragged=True))
        if sample.table.types.get(ITEMS) == "VARCHAR[]":
            query = "SELECT max(rows) FROM (SELECT count(*) AS rows FROM $rows GROUP BY len($items))"
            (commonest,) = sample.engine.row(sql(query, rows=sample.name, items=name(ITEMS)))
            return bool((commonest or 0) < _RAGGED_BELOW * sample.rows)
    return False
