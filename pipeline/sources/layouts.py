"""The layouts in which a row is a whole basket. Each gives an expression for the row's items, as a list of text."""

from collections.abc import Callable, Sequence

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options import BasketOptions
from pipeline.sources import hints, numbers, values
from pipeline.sources.columns import Table
from pipeline.statements import Sql, cast, load, name, sql

_PRESENT, _ABSENT = r"(?i)\s*(true|t|yes|y|x)\s*", r"(?i)\s*(false|f|no|n)\s*"


def _listed(engine: DuckDB, table: Table, keys: Sequence[str], options: BasketOptions) -> Sql:
    candidates = [table.find(options.item)] if options.item else [each for each in table.types if each not in keys]
    lists = [each for each in candidates if table.types[each].endswith("]")]
    if not lists and options.item:
        return _split(engine, table, candidates[0])
    if not lists:
        return sql("[$cells]", cells=[values.as_text(name(each), table.types[each]) for each in _some(candidates)])
    if len(candidates) > 1:
        raise InputError(f"Name the column that holds each basket's items, as in --item {lists[0]}.")
    kind = table.types[lists[0]].rpartition("[")[0]
    values.check_plain("--item", lists[0], kind)
    if not options.item:
        hints.check_ragged(engine, table, lists[0])
    if kind == "VARCHAR":
        return name(lists[0])
    text = values.as_text(sql("cell"), kind)
    return sql("list_transform($cells, lambda cell: $text)", cells=name(lists[0]), text=text)


def _split(engine: DuckDB, table: Table, of: str) -> Sql:
    """A list that was saved in one text cell: as ['tea', 'jam'], or with a separator between its items."""
    cell = values.as_text(name(of), table.types[of])
    is_bracketed, *separators = engine.row(load("staging/list_styles", table=name(table.name), cell=cell))
    if is_bracketed:
        return cast(cell, "VARCHAR[]")
    separator = next((each for each, is_used in zip("|;", separators, strict=True) if is_used), ",")
    return sql("string_split($cell, $separator)", cell=cell, separator=separator)


def _onehot(engine: DuckDB, table: Table, keys: Sequence[str], options: BasketOptions) -> Sql:
    items = _some(table.others(keys))
    hints.check_onehot(engine, table, items, keys)
    cells = sql("[$cells]", cells=[cast(name(each), "VARCHAR") for each in items])
    # However many columns there are, they spell "absent" in only a few ways.
    marks = load("staging/distinct_cells", table=name(table.name), cells=cells, present=_PRESENT, absent=_ABSENT)
    engine.create("marks", marks)
    if cell := numbers.spelling(engine, "marks", "number").styles.get("text"):
        query = "SELECT min(list_position($cells, $cell)) FROM $table"
        (position,) = engine.row(sql(query, cells=cells, cell=cell, table=name(table.name)))
        raise InputError(
            f"{numbers.place(engine, table, items[position - 1], cell)}: {cell!r} is not a number, true/false or "
            "yes/no. If this column names the basket, give it as --basket. For categories, use --layout attributes."
        )
    absent = [mark for (mark,) in engine.rows(load("staging/absent_marks"))]
    is_present = sql("coalesce(NOT list_contains(CAST([$absent] AS VARCHAR[]), cell), false)", absent=absent)
    chosen = "list_where([$items], list_transform($cells, lambda cell: $is_present))"
    return sql(chosen, items=items, cells=cells, is_present=is_present)


def _attributes(engine: DuckDB, table: Table, keys: Sequence[str], options: BasketOptions) -> Sql:
    attributes = _some(table.others(keys))
    for each in attributes:
        values.check_plain("--layout attributes", each, table.types[each])
    return values.as_attributes(table, attributes)


def _some(columns: list[str]) -> list[str]:
    if not columns:
        raise InputError("The source has no named column to take items from.")
    return columns


ITEMS: dict[str, Callable[[DuckDB, Table, Sequence[str], BasketOptions], Sql]] = {
    "list": _listed,
    "onehot": _onehot,
    "attributes": _attributes,
}
