"""A table in any layout, as sales lines: the view `lines`, with a row for each item of each basket."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from sqlglot import exp

from pipeline.engines import Engine
from pipeline.engines.duck import DuckDB
from pipeline.engines.spark import Spark
from pipeline.errors import InputError
from pipeline.options import BasketOptions
from pipeline.options.fields import names
from pipeline.results.tables import TABLES
from pipeline.results.workspace import Workspace
from pipeline.sources import distributed, hints, numbers, values
from pipeline.sources.columns import Needs, Table, aliased, column, fold
from pipeline.sources.reader import read
from pipeline.sources.values import fill
from pipeline.statements import Query, load, name, sql

PRESENT = r"(?i)\s*(true|t|yes|y|x)\s*"
AMOUNT = "amount (from --amount)"
ABSENT = r"(?i)\s*(false|f|no|n)\s*"


@dataclass(frozen=True)
class Lines:
    """Expressions over `lines(basket_key, spelling, label, amount)`. A spelling is an item as the source wrote it.

    With groups, a key and a spelling each carry their group, so the same item in two stores is two items.
    """

    item: exp.Expr
    label: exp.Expr
    # The columns of `transactions` that a basket's key becomes.
    basket: Sequence[exp.Expr]
    by: Sequence[str]
    # The source's rows, where they are not one to a line.
    rows: int | None

    def group(self, of: str) -> exp.Expr:
        """The group that a key or a spelling carries."""
        return exp.column("group_key", of) if self.by else exp.convert(0)


@contextmanager
def lines(
    workspace: Workspace,
    options: BasketOptions,
    by: Sequence[str] = (),
    label: str | None = None,
    amount: str | None = None,
    spark: Spark | None = None,
) -> Iterator[Lines]:
    keys = names(options.basket)
    if options.layout == "long" and not (keys and options.item):
        hints.refuse_unnamed(workspace, options)
    named = [("--basket", each) for each in keys] + [("--by", each) for each in by]
    named += [(option, each) for option, each in (("--item", options.item), ("--label", label)) if each]
    needs = Needs(
        named,
        identifiers=[each for _, each in named],
        derived={AMOUNT: ("--amount", amount)} if amount else {},
        wants_the_rest=not options.item,
        is_ragged=options.layout == "list" and not named,
        allows_numbers_as_names=options.layout == "onehot",
    )
    with (
        distributed.read(spark, workspace.engine, options, needs) if spark else read(workspace, options, needs) as table
    ):
        for option, each in named:
            if option != "--item" or options.layout == "long":
                values.check_plain(option, each, table.types[table.find(each)])
        keys, by = tuple(map(table.find, keys)), tuple(map(table.find, by))
        _check_names(keys, by)
        kind, rows = _view_lines(spark or workspace.engine, table, options, keys, by, label, amount)
        key, spelling = (exp.column("value", each) if by else exp.column(each) for each in ("basket_key", "spelling"))
        label_kind = table.types[table.find(label)] if label else "VARCHAR"
        yield Lines(
            values.as_text(spelling, kind),
            values.as_text(column("label"), label_kind),
            _key_columns(key, keys, by),
            by,
            rows,
        )


def _view_lines(
    engine: Engine,
    table: Table,
    options: BasketOptions,
    keys: Sequence[str],
    by: Sequence[str],
    label: str | None,
    amount: str | None,
) -> tuple[str, int | None]:
    """Make `lines`. Returns the type of a spelling, and the number of rows where they are not lines."""
    picks = {
        "basket_key": basket_key(table, keys),
        "label": column(label) if label else exp.cast(exp.null(), "VARCHAR"),
    }
    if amount:
        picks["amount"] = values.as_amount(engine, table, AMOUNT)
    if by:
        picks["group_key"] = _struct([values.as_group(column(each), table.types[each]) for each in by])
    if options.layout == "long":
        assert options.item
        picks["spelling"], kind, rows = column(options.item), table.types[table.find(options.item)], None
    else:
        assert isinstance(engine, DuckDB)
        picks["items"], kind = _ITEMS[options.layout](engine, table, (*keys, *by), options), "VARCHAR"
        (rows,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
    query: Query = exp.select(*(aliased(value, alias) for alias, value in picks.items())).from_(table.name)
    if options.layout != "long":
        query = load("staging/listed_lines", records=query, item=values.as_text(exp.column("cell"), kind))
    if by:
        query = load(
            "staging/grouped_lines", lines=query, others=[name(each) for each in ("label", "amount") if each in picks]
        )
    engine.view("lines", query)
    return kind, rows


def basket_key(table: Table, keys: Sequence[str]) -> exp.Expr:
    """What lines are grouped by: null when any part is missing."""
    # Integers are grouped as they are, and become text once for each basket, not once for each line.
    parts = [
        column(each) if values.is_integer(table.types[each]) else values.as_key(column(each), table.types[each])
        for each in keys
    ]
    if len(parts) < 2:
        return parts[0] if parts else fill("ROW_NUMBER() OVER ()")
    return exp.case().when(exp.and_(*(part.is_(exp.null()).not_() for part in parts)), _struct(parts))


def _key_columns(key: exp.Expr, keys: Sequence[str], by: Sequence[str]) -> list[exp.Expr]:
    if len(keys) < 2:
        return [aliased(exp.cast(key, "VARCHAR"), "basket")]
    texts = [exp.cast(part(key, at), "VARCHAR") for at in range(len(keys))]
    joined = exp.Anonymous(this="CONCAT_WS", expressions=[exp.convert("|"), *(text.copy() for text in texts)])
    kept = [aliased(text, each) for text, each in zip(texts, keys, strict=True) if each not in by]
    return kept if "basket" in map(fold, keys) else [aliased(joined, "basket"), *kept]


def part(struct: exp.Expr, at: int) -> exp.Expr:
    """One column of a composite key or of a group."""
    return exp.Dot(this=struct.copy(), expression=exp.to_identifier(f"part{at}"))


def _struct(parts: Sequence[exp.Expr]) -> exp.Expr:
    fields = [exp.PropertyEQ(this=exp.to_identifier(f"part{at}"), expression=each) for at, each in enumerate(parts)]
    return exp.Struct(expressions=fields)


def _check_names(keys: Sequence[str], by: Sequence[str]) -> None:
    """Group columns, and the parts of a composite key, stand beside the result columns under their own names."""
    taken = {
        each
        for table in ("items", "transactions", "itemsets", "rules", "recommendations")
        for each in TABLES[table].columns
    }
    clashes = [("--by", each) for each in by if fold(each) in taken]
    clashes += [
        ("--basket", each)
        for each in keys
        if len(keys) > 1 and fold(each) in ("item_ids", "rank", "item", "confidence", "lift", "rule_id")
    ]
    for option, each in clashes:
        raise InputError(f"{option}: the results have a column of their own called {each!r}. Rename it in a --query.")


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
        return (
            fill(
                "LIST_TRANSFORM(:cells, cell -> :text)",
                cells=column(lists[0]),
                text=values.as_text(exp.to_identifier("cell"), kind),
            )
            if kind != "VARCHAR"
            else column(lists[0])
        )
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
    engine.create(
        "marks", load("staging/distinct_cells", table=name(table.name), cells=cells, present=PRESENT, absent=ABSENT)
    )
    marks = Table("marks", {"number": "VARCHAR"})
    spelling = numbers.spelling(engine, marks.name, "number")
    if not spelling.is_numeric:
        cell = spelling.styles["text"]
        (position,) = engine.row(
            sql("SELECT min(list_position($cells, $cell)) FROM $table", cells=cells, cell=cell, table=name(table.name))
        )
        raise InputError(
            f"{numbers.place(engine, table, items[position - 1], cell)}: {cell!r} is not a number, "
            "true/false or yes/no. "
            "If this column names the basket, give it as --basket. For columns of categories, use --layout attributes."
        )
    # Only the sign matters, so no decimal mark needs settling.
    is_positive = fill(
        r"REGEXP_MATCHES(number, '^[^-(\x{2212}eE]*([1-9]|(?i)inf)') AND NOT ENDS_WITH(TRIM(number), '-')"
    )
    present = [cell for (cell,) in engine.rows(exp.select("cell").from_("marks").where(is_positive))]
    absent = [cell for (cell,) in engine.rows(exp.select("cell").from_("marks").where(is_positive.not_()))]
    test = "LIST_CONTAINS(:marks, cell)" if len(present) <= len(absent) + 2 else "NOT LIST_CONTAINS(:marks, cell)"
    marked = exp.cast(exp.convert(present if test.startswith("LIST") else absent), "VARCHAR[]", dialect="duckdb")
    where = exp.Anonymous(
        this="LIST_TRANSFORM",
        expressions=[
            cells,
            exp.Lambda(
                this=fill(f"COALESCE({test}, FALSE)", marks=marked), expressions=[exp.to_identifier("cell")], colon=True
            ),
        ],
    )
    return exp.Anonymous(this="LIST_WHERE", expressions=[exp.convert([str(each) for each in items]), where])


def _attributes(engine: DuckDB, table: Table, keys: Sequence[str], options: BasketOptions) -> exp.Expr:
    attributes = _some(table.others(keys))
    for each in attributes:
        values.check_plain("--layout attributes", each, table.types[each])
    cells = [
        fill(":prefix || :value", prefix=f"{each}=", value=values.as_key(column(each), table.types[each]))
        for each in attributes
    ]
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
