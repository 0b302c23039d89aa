"""From sales lines to numbered items and baskets. Everything after this works on integers."""

import math
from dataclasses import dataclass

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.progress import Progress
from pipeline.results.runs import Outcome
from pipeline.sources.baskets import Lines
from pipeline.statements import load, sql
from pipeline.text import counted, listed

# What gathering a line into its basket's list holds in memory. Lists cannot spill, so large sources go in batches.
_BYTES_PER_LINE = 40


@dataclass(frozen=True)
class Baskets:
    count: int
    outcome: Outcome


def stage(engine: Engine, progress: Progress, lines: Lines) -> Baskets:
    """Make the working tables `item_names`, `baskets` and `item_counts`."""
    with progress.step("baskets") as step:
        engine.create("spellings", load("staging/spellings", item=lines.item, label=lines.label))
        n_lines, keyless, without_item = engine.row(load("staging/line_counts"))
        if n_lines == keyless:
            raise InputError("No line has a basket key. Check the column that --basket names.")
        n_items = engine.create("item_names", load("staging/item_names"))
        if not n_items:
            raise InputError("No basket has an item. Check --item and --layout.")
        batches = math.ceil(n_lines * _BYTES_PER_LINE / engine.memory)
        n_baskets = 0
        for batch in range(batches):
            test = sql("hash(basket_key) % $batches = $batch", batches=batches, batch=batch) if batches > 1 else sql("true")
            n_baskets += (engine.append if batch else engine.create)("baskets", load("staging/baskets", is_in_batch=test))
        engine.create("item_counts", load("staging/item_counts"))
        step.detail = f"{counted(n_lines, 'line')}, {counted(n_baskets, 'basket')}, {counted(n_items, 'item')}"
    if twins := [" / ".join(items) for (items,) in engine.rows(load("staging/case_twins"))]:
        progress.notice(
            f"Items that differ only in letter case stay apart: {listed(twins, 5)}. "
            "To merge them, apply upper() in a --query."
        )
    return Baskets(n_baskets, Outcome(lines.rows or n_lines, keyless, without_item))
