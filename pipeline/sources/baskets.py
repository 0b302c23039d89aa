"""A table in any layout, as sales lines: the view `lines`, with a row for each item of each basket."""

from collections.abc import Iterator, Sequence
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
from pipeline.sources import distributed, hints, layouts, values
from pipeline.sources.columns import Needs, Table, aliased, column, fold
from pipeline.sources.reader import read
from pipeline.sources.values import fill
from pipeline.statements import Query, load, name, sql

AMOUNT = "amount (from --amount)"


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
        picks["items"], kind = layouts.ITEMS[options.layout](engine, table, (*keys, *by), options), "VARCHAR"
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
