"""The items: each way in which the lines write one, tidied once, and a number for each from the commonest."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, WorkingTable
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.sales.lines import Lines
from pipeline.statements import Sql, load, sql
from pipeline.text import listed, suggestion


@dataclass(frozen=True)
class Numbering:
    # (item_id, group_key, item, label, lines)
    names: WorkingTable
    # (spelling, item_id)
    codes: WorkingTable


@dataclass(frozen=True)
class Spellings:
    # (spelling, group_key, item, tidy_label, tidy_category, lines), in the local engine.
    table: WorkingTable
    # How many lines there are, in a basket or not, and what became of them.
    lines: int
    outcome: Outcome


def spellings_of(engine: Engine, lines: Lines) -> Spellings:
    values = {
        "group": lines.keys.group("spelling"),
        "item": lines.item,
        "label": lines.label,
        "category": lines.category,
    }
    query = load(
        "sales/items/spellings", lines=lines.view, returned=lines.returned, dictionary=lines.dictionary, **values
    )
    table = engine.local.create("spellings", engine.fetched(query))
    count, returned, keyless, without_item = engine.local.row(load("sales/items/line_counts", spellings=table))
    check_keys(count, returned, keyless)
    lines.check_items(engine, table)
    return Spellings(table, count, lines.outcome(count, keyless, without_item, returned))


def check_keys(lines: int, returned: int, keyless: int) -> None:
    if lines == returned + keyless:
        raise InputError("No line has a basket key. Check the column that --basket names.")


def numbered(
    engine: Engine, spellings: WorkingTable, excluded: Sequence[str], hierarchy: Sql | None, fewest_lines: int = 1
) -> Numbering:
    """With a hierarchy, (item, item_group), a spelling also stands for the groups above its item."""
    if excluded:
        spellings = _without(engine, spellings, excluded)
    if hierarchy:
        query = load("sales/items/group_spellings", spellings=spellings, hierarchy=hierarchy)
        spellings = engine.create("grouped_spellings", query)
    names = engine.create("item_names", load("sales/items/item_names", spellings=spellings, fewest=fewest_lines))
    if not (names.rows if fewest_lines else engine.rows(sql("FROM $names WHERE lines > 0 LIMIT 1", names=names))):
        raise InputError(f"No basket has an item. Check --item and --{'exclude' if excluded else 'layout'}.")
    return Numbering(names, engine.create("codes", load("sales/items/codes", spellings=spellings, item_names=names)))


def categories(engine: Engine, spellings: WorkingTable, numbering: Numbering) -> WorkingTable:
    """(item_id, category)"""
    query = load("sales/items/item_categories", spellings=spellings, codes=numbering.codes)
    return engine.create("item_categories", query)


def notice_twins(engine: Engine, items: WorkingTable) -> None:
    if twins := [" / ".join(alike) for (alike,) in engine.rows(load("sales/items/near_twins", items=items))]:
        engine.progress.notice(
            f"Items that differ only in letter case, spacing or a .0 stay apart: {listed(twins, 5)}. To merge them, "
            "use upper() or replace() in a --query."
        )


def _without(engine: Engine, spellings: WorkingTable, excluded: Sequence[str]) -> WorkingTable:
    """A night's sales may lack an excluded item, so that is no error. To give its label in its place is one."""
    items = sql("(SELECT item, tidy_label AS label FROM $all WHERE item IS NOT NULL) AS items", all=spellings)
    for item, hint in unknown(engine, excluded, items).items():
        text = f"--exclude: there is no item {item!r}.{hint}"
        if engine.rows(sql("SELECT 1 FROM $items WHERE lower(label) = lower($item) LIMIT 1", items=items, item=item)):
            raise InputError(text)
        engine.progress.notice(text)
    query = "SELECT * FROM $all WHERE item IS NULL OR item NOT IN ($excluded)"
    return engine.create("kept_spellings", sql(query, all=spellings, excluded=excluded))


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
