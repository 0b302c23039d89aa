"""`--antecedent` and `--consequent`: only the baskets that hold the chosen items can support a rule."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.sales.items import find_unknown_items
from pipeline.statements import Hint, Sql, all_of, sql


@dataclass(frozen=True)
class Targets:
    """The chosen items, and the baskets and items to search. If none were chosen, those are the plain ones."""

    # For "antecedent" and "consequent", the items of which that side of a rule must have one.
    item_ids: Mapping[str, Sequence[int]]
    # Gives the baskets. With chosen items, `is_target` says whether a basket has one for every side.
    baskets: Callable[[], WorkingTable]
    # With chosen items, `target_count` is how many target baskets hold the item.
    items: WorkingTable

    def has_chosen_item(self, side: str, itemset_id: Sql, subsets: WorkingTable) -> Sql:
        """A test that an itemset has one of the items that were chosen for that side."""
        test = "$itemset_id IN (SELECT itemset_id FROM $subsets WHERE item_id IN ($ids))"
        return sql(test, itemset_id=itemset_id, subsets=subsets, ids=self.item_ids[side])


def find_targets(
    engine: Engine, chosen: Mapping[str, Sequence[str]], items: WorkingTable, baskets: Callable[[], WorkingTable]
) -> Targets:
    """Look up the items that were chosen for each side, mark the target baskets, and count the items in those."""
    item_ids = {side: _look_up(engine.local, side, names, items) for side, names in chosen.items()}
    if not item_ids:
        return Targets(item_ids, baskets, items)
    is_target = all_of(sql("list_has_any(item_ids, [$ids])", ids=ids) for ids in item_ids.values())
    query = sql("SELECT item_ids, $is_target AS is_target FROM $baskets", baskets=baskets(), is_target=is_target)
    marked = engine.spread(engine.create("marked_baskets", query.hinted(Hint.ROWS_IN_ANY_ORDER)))
    counts = sql(
        "SELECT item_id, count(*) AS count\n"
        "FROM (SELECT unnest(item_ids) AS item_id FROM $baskets WHERE is_target) AS lines GROUP BY item_id",
        baskets=marked,
    )
    query = sql(
        "SELECT items.*, coalesce(targets.count, 0) AS target_count\n"
        "FROM $items AS items LEFT JOIN ($counts) AS targets USING (item_id)",
        items=items,
        counts=engine.fetched(counts),
    )
    return Targets(item_ids, lambda: marked, engine.local.create("marked_items", query))


def _look_up(engine: Engine, side: str, names: Sequence[str], items: WorkingTable) -> list[int]:
    """The ids of the named items, in every group. A name that the sales lack is refused."""
    if lacking := find_unknown_items(engine, names, items):
        item, hint = next(iter(lacking.items()))
        raise InputError(f"--{side}: there is no item {item!r}.{hint}")
    query = sql("SELECT item_id FROM $items WHERE item IN ($names) ORDER BY item_id", items=items, names=names)
    return [item_id for (item_id,) in engine.rows(query)]
