"""`--antecedent` and `--consequent`: the items that a rule must have, and the baskets that could support one."""

import unicodedata

from pipeline.engines import Engine
from pipeline.errors import InputError
from pipeline.options import RulesOptions
from pipeline.options.fields import names
from pipeline.statements import Sql, load, name, sql
from pipeline.text import suggestion


def sides(options: RulesOptions) -> dict[str, list[str]]:
    given = {"antecedent": options.antecedent, "consequent": options.consequent}
    return {
        side: [unicodedata.normalize("NFC", item) for item in names(items)] for side, items in given.items() if items
    }


def mark(engine: Engine, options: RulesOptions) -> None:
    """Make `antecedent_targets`, `consequent_targets` and `marked_baskets`, and give `items` a `target_count`."""
    tests = []
    for side, items in sides(options).items():
        check_known(engine, f"--{side}", items, name("items"))
        engine.create(f"{side}_targets", sql("SELECT item_id FROM items WHERE item IN ($items)", items=items))
        ids = [item_id for (item_id,) in engine.rows(sql("FROM $targets ORDER BY 1", targets=name(f"{side}_targets")))]
        tests.append(sql("list_has_any(item_ids, [$ids])", ids=ids))
    engine.create(
        "marked_baskets", sql("SELECT item_ids, $test AS is_target FROM baskets", test=Sql(" AND ".join(tests)))
    )
    counts = load(
        "staging/item_counts", baskets=sql("(SELECT item_ids FROM marked_baskets WHERE is_target) AS targets")
    )
    engine.create("items", load("mining/target_counts", counts=counts))


def check_known(engine: Engine, option: str, wanted: list[str], items: Sql) -> None:
    found = engine.rows(sql("SELECT DISTINCT item FROM $items WHERE item IN ($wanted)", items=items, wanted=wanted))
    for item in wanted:
        if (item,) not in found:
            known = engine.rows(sql("SELECT item, min(label) FROM $items GROUP BY item ORDER BY item", items=items))
            hint = suggestion(item, [each for each, _ in known], 3)
            if labelled := [each for each, label in known if label and label.casefold() == item.casefold()]:
                hint = f" That is the label of the item {labelled[0]!r}; name the item."
            raise InputError(f"{option}: there is no item {item!r}.{hint}")
