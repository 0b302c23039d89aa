"""Finds the items: tidies each spelling once, and numbers the items from the commonest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.sales import fees
from pipeline.sales.lines import Lines
from pipeline.sales.roles import Roles
from pipeline.statements import Sql, load, sql
from pipeline.text import listed, suggestion


@dataclass(frozen=True)
class Numbering:
    """The number of each item. The item that is on the most lines has 1."""

    # One row per item of each group: (item_id, group_key, item, label, lines, is_fee).
    names: WorkingTable
    # One row per spelling and item that it stands for: (spelling, item_id).
    codes: WorkingTable


@dataclass(frozen=True)
class Spellings:
    """Each way in which the lines write an item, with the counts that the same pass over them gave."""

    # In the local engine: (spelling, group_key, item, tidy_label, tidy_category, lines).
    table: WorkingTable
    # It includes the lines that are in no basket.
    line_count: int
    outcome: Outcome


def find_spellings(engine: Engine, lines: Lines) -> Spellings:
    """Collect and tidy the spellings, in one pass over the lines, and refuse lines with no usable keys or items."""
    query = load(
        "sales/items/spellings",
        lines=lines.view,
        returned=lines.count_left_out,
        dictionary_join=lines.dictionary_join,
        group=lines.keys.group("spelling"),
        item=lines.item,
        label=lines.label,
        category=lines.category,
    )
    table = engine.local.create("spellings", engine.fetched(query))
    total, returned, keyless, without_item = engine.local.row(load("sales/items/line_counts", spellings=table))
    check_some_have_keys(total, returned, keyless)
    lines.check_items(engine, table)
    return Spellings(table, total, lines.outcome(total, keyless, without_item, returned))


def check_some_have_keys(lines: int, returned: int, keyless: int) -> None:
    if lines == returned + keyless:
        raise InputError("No line has a basket key. Check the column that --basket names or, without it, --customer.")


def number_items(
    engine: Engine, spellings: WorkingTable, roles: Roles, hierarchy: Sql | None = None, min_lines: int = 1
) -> Numbering:
    """Number the items that are not excluded. With `min_lines` 0, even one that is on no line gets a number.

    With a hierarchy, (item, item_group), a spelling also stands for the product groups above its item.
    """
    if roles.exclude:
        spellings = _exclude(engine, spellings, roles.exclude)
    if hierarchy:
        query = """SELECT spelling, group_key, item, tidy_label, lines FROM $spellings
            UNION ALL
            SELECT spelling, group_key, item_group, NULL, lines FROM $spellings JOIN $hierarchy USING (item)"""
        spellings = engine.create("grouped_spellings", sql(query, spellings=spellings, hierarchy=hierarchy))
    # An attribute such as "tip=0" is no fee.
    is_fee = sql("false") if roles.layout == "attributes" else fees.is_fee(roles.include)
    query = load("sales/items/item_names", spellings=spellings, min_lines=min_lines, is_fee=is_fee)
    names = engine.create("item_names", query)
    if not engine.rows(sql("FROM $names WHERE lines > 0 LIMIT 1", names=names)):
        raise InputError(f"No basket has an item. Check --item and --{'exclude' if roles.exclude else 'layout'}.")
    query = "SELECT DISTINCT spelling, item_id FROM $spellings JOIN $names USING (group_key, item)"
    return Numbering(names, engine.create("codes", sql(query, spellings=spellings, names=names)))


def find_categories(engine: Engine, spellings: WorkingTable, numbering: Numbering) -> WorkingTable:
    """Find each item's commonest category: (item_id, category)."""
    query = load("sales/items/item_categories", spellings=spellings, codes=numbering.codes)
    return engine.create("item_categories", query)


def notice_near_duplicates(engine: Engine, items: WorkingTable) -> None:
    """Tell the user of items whose names are so alike that they may be meant as one."""
    if duplicates := [" / ".join(alike) for (alike,) in engine.rows(load("sales/items/near_duplicates", items=items))]:
        engine.progress.notice(
            f"Items that differ only in letter case, spacing or a .0 stay apart: {listed(duplicates, 5)}. To merge "
            "them, use upper() or replace() in a --query."
        )


def find_unknown_items(engine: Engine, named: Sequence[str], items: Sql) -> dict[str, str]:
    """Find the `named` items that `items`, (item, label), lacks, each with a sentence on what may have been meant."""
    present = engine.rows(sql("SELECT DISTINCT item FROM $items WHERE item IN ($named)", items=items, named=named))
    missing = [item for item in named if (item,) not in present]
    query = sql("SELECT item, min(label) FROM $items GROUP BY item ORDER BY item", items=items)
    labels = dict(engine.rows(query)) if missing else {}
    return {item: _suggest_item(item, labels) for item in missing}


def _exclude(engine: Engine, spellings: WorkingTable, excluded: Sequence[str]) -> WorkingTable:
    """Drop the excluded items' spellings.

    One day's sales may lack an excluded item, so that gets only a notice. To name it by its label is an error.
    """
    items = sql("(SELECT item, tidy_label AS label FROM $all WHERE item IS NOT NULL) AS items", all=spellings)
    for item, hint in find_unknown_items(engine, excluded, items).items():
        text = f"--exclude: there is no item {item!r}.{hint}"
        if engine.rows(sql("SELECT 1 FROM $items WHERE lower(label) = lower($item) LIMIT 1", items=items, item=item)):
            raise InputError(text)
        engine.progress.notice(text)
    query = "SELECT * FROM $all WHERE item IS NULL OR item NOT IN ($excluded)"
    return engine.create("kept_spellings", sql(query, all=spellings, excluded=excluded))


def _suggest_item(wrong: str, labels: Mapping[str, str | None]) -> str:
    for item, label in labels.items():
        if label and label.casefold() == wrong.casefold():
            return f" That is the label of the item {item!r}; name the item."
    return suggestion(wrong, labels, 3)
