"""A table in any layout, as sales lines: the view `lines`, with a row for each item of each basket."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass

from pipeline.engines import Engine
from pipeline.engines.duck import DuckDB
from pipeline.errors import InputError
from pipeline.options import BasketOptions
from pipeline.options.fields import names
from pipeline.results.tables import TABLES
from pipeline.results.workspace import Workspace
from pipeline.sources import hints, layouts, values
from pipeline.sources.columns import Needs, Table, fold
from pipeline.sources.reader import read_on
from pipeline.statements import Sql, aliased, all_of, cast, load, name, sql

AMOUNT = "amount (from --amount)"


@dataclass(frozen=True)
class Lines:
    """Expressions over `lines(basket_key, spelling, label, amount)`. A spelling is an item as the source wrote it.

    With groups, a key and a spelling each carry their group, so the same item in two stores is two items.
    """

    item: Sql
    label: Sql
    # The columns of `transactions` that a basket's key becomes.
    basket: Sequence[Sql]
    by: Sequence[str]
    # The source's rows, where they are not one to a line.
    rows: int | None

    def group(self, of: str) -> Sql:
        """The group that a key or a spelling carries."""
        return sql("$of.group_key", of=name(of)) if self.by else sql("0")


@contextmanager
def lines(
    workspace: Workspace,
    engine: Engine,
    options: BasketOptions,
    by: Sequence[str] = (),
    label: str | None = None,
    amount: str | None = None,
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
    with read_on(engine, workspace, options, needs) as table:
        for option, each in named:
            if option != "--item" or options.layout == "long":
                values.check_plain(option, each, table.type_of(each))
        keys, by = tuple(map(table.find, keys)), tuple(map(table.find, by))
        _check_names(keys, by)
        kind, rows = _view_lines(engine, table, options, keys, by, label, amount)
        key, spelling = (name(each, "value") if by else name(each) for each in ("basket_key", "spelling"))
        label_kind = table.type_of(label) if label else "VARCHAR"
        yield Lines(
            values.as_text(spelling, kind),
            values.as_text(name("label"), label_kind),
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
        "label": name(label) if label else cast(None, "VARCHAR"),
    }
    if amount:
        picks["amount"] = values.as_amount(engine, table, AMOUNT)
    if by:
        picks["group_key"] = _struct([values.as_group(name(each), table.types[each]) for each in by])
    if options.layout == "long":
        assert options.item
        picks["spelling"], kind, rows = name(options.item), table.type_of(options.item), None
    else:
        assert isinstance(engine, DuckDB)
        picks["items"], kind = layouts.ITEMS[options.layout](engine, table, (*keys, *by), options), "VARCHAR"
        (rows,) = engine.row(sql("SELECT count(*) FROM $table", table=name(table.name)))
    query = table.select(picks)
    if options.layout != "long":
        query = load("staging/listed_lines", records=query, item=values.as_text(sql("cell"), kind))
    if by:
        query = load(
            "staging/grouped_lines", lines=query, others=[name(each) for each in ("label", "amount") if each in picks]
        )
    engine.view("lines", query)
    return kind, rows


def basket_key(table: Table, keys: Sequence[str]) -> Sql:
    """What lines are grouped by: null when any part is missing."""
    # Integers are grouped as they are, and become text once for each basket, not once for each line.
    parts = [
        name(each) if values.is_integer(table.types[each]) else values.as_key(name(each), table.types[each])
        for each in keys
    ]
    if len(parts) < 2:
        return parts[0] if parts else sql("row_number() OVER ()")
    is_whole = all_of(sql("$part IS NOT NULL", part=part) for part in parts)
    return sql("CASE WHEN $is_whole THEN $key END", is_whole=is_whole, key=_struct(parts))


def _key_columns(key: Sql, keys: Sequence[str], by: Sequence[str]) -> list[Sql]:
    if len(keys) < 2:
        return [aliased(cast(key, "VARCHAR"), "basket")]
    texts = [cast(part(key, at), "VARCHAR") for at in range(len(keys))]
    joined = sql("concat_ws('|', $texts)", texts=texts)
    kept = [aliased(text, each) for text, each in zip(texts, keys, strict=True) if each not in by]
    return kept if "basket" in map(fold, keys) else [aliased(joined, "basket"), *kept]


def part(struct: Sql, at: int) -> Sql:
    """One column of a composite key or of a group."""
    return sql("$struct.part$at", struct=struct, at=at)


def _struct(parts: Sequence[Sql]) -> Sql:
    return sql("{$fields}", fields=[sql("'part$at': $part", at=at, part=each) for at, each in enumerate(parts)])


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
