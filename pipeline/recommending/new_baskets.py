"""Reading and checking the baskets that `recommend` is given, whether it goes by rules or by weights."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.mining.output import check_names
from pipeline.recommending.groups import group_text_of_key
from pipeline.recommending.schema import RECOMMENDATIONS
from pipeline.sales.baskets import Baskets
from pipeline.sales.items import find_unknown_items, notice_near_duplicates
from pipeline.statements import Sql, sql
from pipeline.text import listed

if TYPE_CHECKING:
    from pipeline.sales.model import Request


def read_baskets(request: "Request", hierarchy: Sql | None = None) -> tuple[Baskets, WorkingTable]:
    """Read the baskets, and list their items as (item_id, group_text, item). Those ids are not the stored ones."""
    # An excluded item is never suggested, but it stays in its baskets, where it may lead to others.
    with request.with_roles(exclude=()).open() as sales:
        check_names(sales.lines.keys, RECOMMENDATIONS.columns.keys() - {"basket"})
        baskets = sales.baskets(hierarchy)
    engine, names = request.engine.local, baskets.numbering.names
    notice_near_duplicates(request.engine, names)
    group = group_text_of_key(engine, names, sql("group_key"), baskets.keys.by)
    query = sql("SELECT item_id, $group AS group_text, item FROM $names", group=group, names=names)
    return baskets, engine.create("new_items", query)


def check_one_basket(engine: DuckDB, items: Sequence[str], known_items: Sql, by: Sequence[str]) -> None:
    """Warn of each unknown item in `--items`. Refuse them if all are unknown, or if the analysis has groups."""
    if by:
        raise InputError(
            f"This was mined --by {listed(by)}, so --items is not enough. Give a source with those columns."
        )
    hints = find_unknown_items(engine, items, known_items)
    notices = [f"The analysis knows no item {item!r}.{hint}" for item, hint in hints.items()]
    if len(notices) == len(items):
        raise InputError(f"--items: {notices[0]}")
    for notice in notices:
        engine.progress.notice(notice)
