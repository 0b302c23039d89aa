"""`--antecedent` and `--consequent`: the items that a rule must have, and the baskets that could support one."""

from collections.abc import Mapping, Sequence

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.statements import Sql, all_of, load, name, sql
from pipeline.text import suggestion


def mark(engine: Engine, sides: Mapping[str, Sequence[str]]) -> None:
    """Make `antecedent_targets`, `consequent_targets` and `marked_baskets`, and give `items` a `target_count`."""
    tests = []
    for side, items in sides.items():
        for item, hint in unknown(engine, items, name("items")).items():
            raise InputError(f"--{side}: there is no item {item!r}.{hint}")
        engine.create(f"{side}_targets", sql("SELECT item_id FROM items WHERE item IN ($items)", items=items))
        ids = engine.rows(sql("SELECT item_id FROM $targets ORDER BY item_id", targets=name(f"{side}_targets")))
        tests.append(sql("list_has_any(item_ids, [$ids])", ids=ids))
    engine.create("marked_baskets", load("mining/marked_baskets", is_target=all_of(tests)))
    marked = sql("(SELECT item_ids FROM marked_baskets WHERE is_target) AS targets")
    engine.create("items", load("mining/target_counts", counts=load("staging/item_counts", baskets=marked)))


def holds(side: str, itemset: Sql) -> Sql:
    """Whether the itemset has one of the items asked for on that side."""
    test = "$itemset IN (SELECT itemset_id FROM subsets WHERE item_id IN (SELECT item_id FROM $targets))"
    return sql(test, itemset=itemset, targets=name(f"{side}_targets"))


def unknown(engine: Engine, wanted: Sequence[str], items: Sql) -> dict[str, str]:
    """Those of the wanted items that the table lacks, each with a sentence on what may have been meant."""
    found = engine.rows(sql("SELECT DISTINCT item FROM $items WHERE item IN ($wanted)", items=items, wanted=wanted))
    lacking = [item for item in wanted if (item,) not in found]
    query = sql("SELECT item, min(label) FROM $items GROUP BY item ORDER BY item", items=items)
    labels = dict(engine.rows(query)) if lacking else {}
    return {item: _hint(item, labels) for item in lacking}


def _hint(wrong: str, labels: Mapping[str, str | None]) -> str:
    for item, label in labels.items():
        if label and label.casefold() == wrong.casefold():
            return f" That is the label of the item {item!r}; name the item."
    return suggestion(wrong, labels, 3)
