"""From sales lines to numbered items and baskets. Everything after this works on integers."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, Made
from pipeline.errors import InputError
from pipeline.mining import chance
from pipeline.mining.layout import lists
from pipeline.mining.search import Tuning
from pipeline.mining.variants import targets
from pipeline.results.runs import Outcome
from pipeline.sales.lines import Keys, Lines
from pipeline.sales.roles import Sales
from pipeline.statements import Sql, load, sql
from pipeline.text import counted, listed


@dataclass(frozen=True)
class Numbering:
    # (item_id, group_key, item, label, lines)
    names: Made
    # (spelling, item_id)
    codes: Made


def gather(
    engine: Engine, lines: Lines, excluded: Sequence[str], hierarchy: Sql | None, tuning: Tuning
) -> tuple[Made, Numbering, Outcome]:
    """(basket_key, item_ids). With a hierarchy, (item, item_group), a basket also holds its items' groups."""
    with engine.progress.step("baskets") as step:
        numbering, outcome, n_lines = _spelt(engine, lines, excluded, hierarchy)
        table = lists.of_baskets(engine, lines.view, numbering.codes, n_lines, tuning, lines.check_baskets)
        outcome.baskets = table.rows
        figures = {"line": n_lines, "basket": table.rows, "item": numbering.names.rows}
        step.detail = ", ".join(counted(count, noun) for noun, count in figures.items())
    return table, numbering, outcome


def items_of(engine: Engine, lines: Lines, excluded: Sequence[str]) -> tuple[Numbering, Outcome]:
    """For work that needs no baskets."""
    return _spelt(engine, lines, excluded, None)[:2]


def _spelt(
    engine: Engine, lines: Lines, excluded: Sequence[str], hierarchy: Sql | None
) -> tuple[Numbering, Outcome, int]:
    values = {"group": lines.group("spelling"), "item": lines.item, "label": lines.label}
    query = load("mining/baskets/spellings", lines=lines.view, returned=lines.returned, **values)
    spellings = (local := engine.local).create("spellings", engine.fetched(query))
    n_lines, returned, keyless, without_item = local.row(load("mining/baskets/line_counts", spellings=spellings))
    check_keys(n_lines, returned, keyless)
    lines.check_items(engine, spellings)
    outcome = lines.outcome(n_lines, keyless, without_item, returned)
    return numbered(local, spellings, excluded, hierarchy), outcome, n_lines


def check_keys(lines: int, returned: int, keyless: int) -> None:
    if lines == returned + keyless:
        raise InputError("No line has a basket key. Check the column that --basket names.")


def numbered(
    engine: Engine, spellings: Made, excluded: Sequence[str], hierarchy: Sql | None, fewest_lines: int = 1
) -> Numbering:
    """From (spelling, group_key, item, tidy_label, lines)."""
    if excluded:
        spellings = _without(engine, spellings, excluded)
    if hierarchy:
        query = load("mining/baskets/group_spellings", spellings=spellings, hierarchy=hierarchy)
        spellings = engine.create("grouped_spellings", query)
    names = engine.create("item_names", load("mining/baskets/item_names", spellings=spellings, fewest=fewest_lines))
    if not (names.rows if fewest_lines else engine.rows(sql("FROM $names WHERE lines > 0 LIMIT 1", names=names))):
        raise InputError(f"No basket has an item. Check --item and --{'exclude' if excluded else 'layout'}.")
    return Numbering(names, engine.create("codes", load("mining/baskets/codes", spellings=spellings, item_names=names)))


def tally(engine: Engine, baskets: Made, keys: Keys, numbering: Numbering, columns: Sales) -> chance.Tallies:
    """A row of attributes has one for each column, so its size says nothing."""
    group = keys.group("basket_key")
    return chance.tally(engine, baskets, group, numbering.names.rows, by_size=columns.layout != "attributes")


def count_items(engine: Engine, numbering: Numbering, tallies: chance.Tallies) -> Made:
    """(item_id, group_key, item, label, count, baskets)"""
    tables = {"item_names": numbering.names, "size_bands": tallies.bands, "band_counts": tallies.items}
    return engine.create("items", load("mining/baskets/counted_items", **tables))


def notice_twins(engine: Engine, items: Made) -> None:
    if twins := [" / ".join(alike) for (alike,) in engine.rows(load("mining/baskets/near_twins", items=items))]:
        engine.progress.notice(
            f"Items that differ only in letter case, spacing or a .0 stay apart: {listed(twins, 5)}. To merge them, "
            "use upper() or replace() in a --query."
        )


def _without(engine: Engine, spellings: Made, excluded: Sequence[str]) -> Made:
    """A night's sales may lack an excluded item, so that is no error. To give its label in its place is one."""
    items = sql("(SELECT item, tidy_label AS label FROM $all WHERE item IS NOT NULL) AS items", all=spellings)
    for item, hint in targets.unknown(engine, excluded, items).items():
        text = f"--exclude: there is no item {item!r}.{hint}"
        if engine.rows(sql("SELECT 1 FROM $items WHERE lower(label) = lower($item) LIMIT 1", items=items, item=item)):
            raise InputError(text)
        engine.progress.notice(text)
    query = "SELECT * FROM $all WHERE item IS NULL OR item NOT IN ($excluded)"
    return engine.create("kept_spellings", sql(query, all=spellings, excluded=excluded))
