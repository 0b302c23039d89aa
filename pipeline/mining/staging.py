"""From sales lines to numbered items and baskets. Everything after this works on integers."""

import math

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.sources.shapes.sales import Lines
from pipeline.statements import Sql, load, name, sql
from pipeline.text import counted, listed

# What gathering a line into its basket's list holds in memory. Lists cannot spill, so large sources go in batches.
_BYTES_PER_LINE = 40
# Beyond this, a second pass over the source is a small price for half the memory.
_LINES_IN_ONE_BATCH = 16_000_000


def gather_baskets(engine: Engine, lines: Lines, *, has_hierarchy: bool) -> Outcome:
    """Make the working tables `item_names`, `codes` and `baskets`."""
    with engine.progress.step("baskets") as step:
        values = {"group": lines.group("spelling"), "item": lines.item, "label": lines.label}
        engine.create("spellings", load("staging/spellings", returned=lines.returned, **values))
        n_lines, returned, keyless, without_item = engine.row(load("staging/line_counts"))
        if n_lines == returned:
            raise InputError("Every line is a return, as its quantity is negative. To mine them, add --returns keep.")
        if n_lines == returned + keyless:
            raise InputError("No line has a basket key. Check the column that --basket names.")
        if has_hierarchy:
            engine.append("spellings", load("staging/group_spellings"))
        if not (n_items := engine.create("item_names", load("staging/item_names"))):
            raise InputError("No basket has an item. Check --item and --layout.")
        engine.create("codes", load("staging/codes"))
        n_baskets, total = 0, batch_count(engine)
        for number in range(total):
            is_in_batch = sql("hash(basket_key) % $of = $number" if total > 1 else "true", of=total, number=number)
            store = engine.append if number else engine.create
            n_baskets += store("baskets", load("staging/baskets", is_in_batch=is_in_batch, batch=number))
        step.detail = f"{counted(n_lines, 'line')}, {counted(n_baskets, 'basket')}, {counted(n_items, 'item')}"
    hidden = lines.returns_left_out
    return Outcome((lines.rows or n_lines) + hidden, keyless, without_item, returned + hidden)


def count_items(engine: Engine, lines: Lines, min_count: Sql) -> None:
    """Make `items`. Unless some basket has an item on two lines, an item's lines are its count."""
    (has_repeats,) = engine.row(load("staging/has_repeats"))
    recounted = load("staging/item_counts", baskets=name("baskets"))
    counts = recounted if has_repeats else sql("SELECT item_id, lines AS count FROM item_names")
    engine.create("items", load("staging/items", group=lines.group("basket_key"), counts=counts, min_count=min_count))


def batch_count(engine: Engine) -> int:
    """How many batches the baskets are gathered in."""
    if not engine.memory:
        return 1
    (lines,) = engine.row(sql("SELECT sum(lines) FROM spellings"))
    return max(math.ceil(lines * _BYTES_PER_LINE / engine.memory), 1 + int(lines > _LINES_IN_ONE_BATCH))


def notice_twins(engine: Engine, items: str) -> None:
    if twins := [" / ".join(alike) for (alike,) in engine.rows(load("staging/near_twins", items=name(items)))]:
        engine.progress.notice(
            f"Items that differ only in letter case, spacing or a .0 stay apart: {listed(twins, 5)}. To merge them, "
            "use upper() or replace() in a --query."
        )
