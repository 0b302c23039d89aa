"""A table in any layout, as sales lines: the view `lines`, with a row for each item of each basket."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlglot import exp

from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options import BasketOptions
from pipeline.options.fields import names
from pipeline.results.workspace import Workspace
from pipeline.sources import hints, numbers, read, values
from pipeline.sources.columns import Needs, Table, aliased, column
from pipeline.sources.values import fill
from pipeline.statements import load, name, sql

PRESENT = r"(?i)\s*(true|t|yes|y|x)\s*"
ABSENT = r"(?i)\s*(false|f|no|n)\s*"


@dataclass(frozen=True)
class Lines:
    """`lines` has the columns `basket_key`, `spelling` (the item as the source wrote it) and `label`."""

    # Each is an expression over those columns.
    item: exp.Expr
    label: exp.Expr
    basket: Sequence[exp.Expr]
    # The source's rows, where they are not one to a line.
    rows: int | None


@contextmanager
def lines(workspace: Workspace, options: BasketOptions, label: str | None = None) -> Iterator[Lines]:
    engine, keys = workspace.engine, names(options.basket)
    if options.layout == "long" and not (keys and options.item):
        hints.refuse_unnamed(workspace, options)
    named = [("--basket", each) for each in keys]
    named += [(option, each) for option, each in (("--item", options.item), ("--label", label)) if each]
    needs = Needs(
        named,
        identifiers=[each for _, each in named],
        wants_the_rest=not options.item,
        is_ragged=options.layout == "list" and not named,
        allows_numbers_as_names=options.layout == "onehot",
    )
    with read(workspace, options, needs) as table:
        keys = tuple(map(table.find, keys))
        for option, each in named:
            if option != "--item" or options.layout == "long":
                values.check_plain(option, each, table.types[table.find(each)])
        key, basket = _key(table, keys)
        label_kind = table.types[table.find(label)] if label else "VARCHAR"
        shared = [aliased(key, "basket_key"), aliased(column(label) if label else exp.cast(exp.null(), "VARCHAR"), "label")]
        if options.layout == "long":
            assert options.item
            kind, rows = table.types[table.find(options.item)], None
            engine.view("lines", exp.select(*shared, aliased(column(options.item), "spelling")).from_(table.name))
        else:
            kind, (rows,) = "VARCHAR", engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
            items = aliased(_ITEMS[options.layout](engine, table, keys, options), "items")
            records = exp.select(*shared, items).from_(table.name)
            engine.view("lines", load("staging/listed_lines", records=records, item=values.as_text(column("cell"), kind)))
        yield Lines(values.as_text(column("spelling"), kind), values.as_text(column("label"), label_kind), basket, rows)


def _key(table: Table, keys: Sequence[str]) -> tuple[exp.Expr, list[exp.Expr]]:
    """What lines are grouped by, and the columns of `transactions` that it becomes."""
    stored = column("basket_key")
    # Integers are grouped as they are, and become text once for each basket, not once for each line.
    parts = [column(each) if values.is_integer(table.types[each]) else values.as_key(column(each), table.types[each]) for each in keys]
    if len(parts) < 2:
        return parts[0] if parts else fill("ROW_NUMBER() OVER ()"), [aliased(exp.cast(stored, "VARCHAR"), "basket")]
    whole = exp.and_(*(part.is_(exp.null()).not_() for part in parts))
    key = exp.case().when(whole, exp.Struct(expressions=[exp.PropertyEQ(this=exp.to_identifier(f"part{at}"), expression=part) for at, part in enumerate(parts)]))
    texts = [exp.cast(exp.column(f"part{at}", "basket_key"), "VARCHAR") for at in range(len(keys))]
    joined = [] if "basket" in map(str.lower, keys) else [aliased(exp.func("CONCAT_WS", exp.convert("|"), *texts, dialect="duckdb"), "basket")]
    return key, joined + [aliased(text, each) for text, each in zip(texts, keys, strict=True)]


def _listed(engine: DuckDB, table: Table, keys: Sequence[str], options: BasketOptions) -> exp.Expr:
    candidates = [table.find(options.item)] if options.item else [each for each in table.types if each not in keys]
    lists = [each for each in candidates if table.types[each].endswith("]")]
    if lists and len(candidates) > 1:
        raise InputError(f"Name the column that holds each basket's items, as in --item {lists[0]}.")
    if lists:
        kind = table.types[lists[0]].rpartition("[")[0]
        values.check_plain("--item", lists[0], kind)
        if not options.item:
            hints.check_ragged(engine, table, lists[0])
        return fill("LIST_TRANSFORM(:cells, cell -> :text)", cells=column(lists[0]), text=values.as_text(exp.to_identifier("cell"), kind)) if kind != "VARCHAR" else column(lists[0])
    if options.item:
        return _split(engine, table, candidates[0])
    return exp.Array(expressions=[values.as_text(column(each), table.types[each]) for each in _some(candidates)])


def _split(engine: DuckDB, table: Table, of: str) -> exp.Expr:
    """A list that was saved in one text cell: as ['tea', 'jam'], or with a separator between its items."""
    cell = values.as_text(column(of), table.types[of])
    is_bracketed, *separators = engine.row(load("staging/list_styles", table=name(table.name), cell=cell))
    if is_bracketed:
        return exp.cast(cell, "VARCHAR[]", dialect="duckdb")
    separator = next((each for each, is_used in zip("|;", separators, strict=True) if is_used), ",")
    return fill("STRING_SPLIT(:cell, :separator)", cell=cell, separator=separator)


def _onehot(engine: DuckDB, table: Table, keys: Sequence[str], options: BasketOptions) -> exp.Expr:
    items = _some(table.others(keys))
    hints.check_onehot(engine, table, items, keys)
    cells = exp.Array(expressions=[exp.cast(column(each), "VARCHAR") for each in items])
    # However many columns there are, they spell present and absent in only a few ways.
    engine.create("marks", load("staging/distinct_cells", table=name(table.name), cells=cells, present=PRESENT, absent=ABSENT))
    marks = Table("marks", {"number": "VARCHAR"})
    spelling = numbers.spelling(engine, marks.name, "number")
    if not spelling.is_numeric:
        cell = spelling.styles["text"]
        (position,) = engine.row(sql("SELECT min(list_position($cells, $cell)) FROM $table", cells=cells, cell=cell, table=name(table.name)))
        raise InputError(
            f"{numbers.place(engine, table, items[position - 1], cell)}: {cell!r} is not a number, true/false or yes/no. "
            "If this column names the basket, give it as --basket. For columns of categories, use --layout attributes."
        )
    # Only the sign matters, so no decimal mark needs settling.
    is_positive = fill(r"REGEXP_MATCHES(number, '^[^-(\x{2212}eE]*([1-9]|(?i)inf)') AND NOT ENDS_WITH(TRIM(number), '-')")
    present = [cell for (cell,) in engine.rows(exp.select("cell").from_("marks").where(is_positive))]
    absent = [cell for (cell,) in engine.rows(exp.select("cell").from_("marks").where(is_positive.not_()))]
    test = "LIST_CONTAINS(:marks, cell)" if len(present) <= len(absent) + 2 else "NOT LIST_CONTAINS(:marks, cell)"
    marked = exp.cast(exp.convert(present if test.startswith("LIST") else absent), "VARCHAR[]", dialect="duckdb")
    where = exp.Anonymous(this="LIST_TRANSFORM", expressions=[cells, exp.Lambda(this=fill(f"COALESCE({test}, FALSE)", marks=marked), expressions=[exp.to_identifier("cell")], colon=True)])
    return exp.Anonymous(this="LIST_WHERE", expressions=[exp.convert([str(each) for each in items]), where])


def _attributes(engine: DuckDB, table: Table, keys: Sequence[str], options: BasketOptions) -> exp.Expr:
    attributes = _some(table.others(keys))
    for each in attributes:
        values.check_plain("--layout attributes", each, table.types[each])
    cells = [fill(":prefix || :value", prefix=f"{each}=", value=values.as_key(column(each), table.types[each])) for each in attributes]
    return exp.Array(expressions=cells)


def _some(columns: list[str]) -> list[str]:
    if not columns:
        raise InputError("The source has no named column to take items from.")
    return columns


_ITEMS: dict[str, Callable[[DuckDB, Table, Sequence[str], BasketOptions], exp.Expr]] = {
    "list": _listed,
    "onehot": _onehot,
    "attributes": _attributes,
}
