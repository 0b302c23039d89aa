"""`--antecedent` and `--consequent`: the items that a rule must have, and the baskets that could support one."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.sales.items import unknown
from pipeline.statements import Hint, Sql, all_of, load, sql


@dataclass(frozen=True)
class Targets:
    # The ids of the items asked for, by the side of the rule that must have one.
    sides: Mapping[str, Sequence[int]]
    # What to search. If there are targets, the baskets have `is_target`, and the items `target_count`.
    baskets: Callable[[], WorkingTable]
    items: WorkingTable

    def holds(self, side: str, itemset: Sql, subsets: WorkingTable) -> Sql:
        """Whether the itemset has one of the items asked for on that side."""
        test = "$itemset IN (SELECT itemset_id FROM $subsets WHERE item_id IN ($ids))"
        return sql(test, itemset=itemset, subsets=subsets, ids=self.sides[side])


def mark(
    engine: Engine, asked: Mapping[str, Sequence[str]], items: WorkingTable, baskets: Callable[[], WorkingTable]
) -> Targets:
    sides = {}
    for side, names in asked.items():
        for item, hint in unknown(engine.local, names, items).items():
            raise InputError(f"--{side}: there is no item {item!r}.{hint}")
        query = sql("SELECT item_id FROM $items WHERE item IN ($names) ORDER BY item_id", items=items, names=names)
        sides[side] = [item_id for (item_id,) in engine.local.rows(query)]
    if not sides:
        return Targets(sides, baskets, items)
    is_target = all_of(sql("list_has_any(item_ids, [$ids])", ids=ids) for ids in sides.values())
    marked = engine.spread(
        engine.create(
            "marked_baskets",
            load("mining/variants/marked_baskets", baskets=baskets(), is_target=is_target).hinted(
                Hint.ROWS_IN_ANY_ORDER
            ),
        )
    )
    counts = load(
        "mining/variants/item_counts",
        baskets=sql("(SELECT item_ids FROM $marked WHERE is_target) AS targets", marked=marked),
    )
    return Targets(
        sides,
        lambda: marked,
        engine.local.create(
            "marked_items", load("mining/variants/target_counts", items=items, counts=engine.fetched(counts))
        ),
    )
