"""The sales, as every analysis takes them.

The model is the same whether its lines come from a source, from `load` or from Spark. Each table is built when it is
first asked for, so a command pays only for those that it uses.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from datetime import date
from functools import cached_property, partial
from typing import Any

from pipeline.engines import Engine, WorkingTable
from pipeline.options.sales import SalesOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import customers, items
from pipeline.sales.baskets import Baskets
from pipeline.sales.blocks import Blocks
from pipeline.sales.items import Numbering, Spellings
from pipeline.sales.layout import sets
from pipeline.sales.lines import Lines
from pipeline.sales.reading import open_lines
from pipeline.sales.roles import Roles, roles_of
from pipeline.sales.window import Period
from pipeline.sources import lookups
from pipeline.sources.columns import Needs
from pipeline.sources.source import Source, source_of
from pipeline.statements import Sql, cast, load, name, sql
from pipeline.text import counted


@dataclass(frozen=True)
class Request:
    """Which sales a command wants. A source that names nothing stands for the loaded sales."""

    workspace: Workspace
    engine: Engine
    source: Source
    roles: Roles
    blocks: Blocks = field(default_factory=Blocks)

    @property
    def analysis(self) -> str:
        """The `--name` under which the results are stored."""
        return self.source.schema

    @property
    def selection(self) -> str | None:
        """The option that may have left some of a basket's lines out."""
        return "--where" if self.source.where else "--query" if self.source.query else None

    def with_roles(self, **changes: Any) -> "Request":
        return replace(self, roles=replace(self.roles, **changes))

    def find_category(self, *, only_if_joined: bool = False) -> str | None:
        """Find the column of a lookup table that seems to hold each item's category.

        With `only_if_joined`, the table must give the item or its label too, so that to use it costs next to nothing.
        """
        roles = self.roles
        if not (self.source.lookups and roles.item and roles.layout == "long"):
            return None
        tables = lookups.load_all(self.workspace, self.source, Needs())
        if only_if_joined:
            tables = [each for each in tables if each.gives_any([roles.item, *roles.label])]
        return lookups.category_of(tables, roles.item, [*roles.by, *roles.label])

    @contextmanager
    def open(self) -> Iterator["Sales"]:
        """Open the sales. Their tables must be asked for within the block, but last after it."""
        with open_lines(self.workspace, self.engine, self.source, self.roles) as lines:
            yield Sales(self.engine, self.roles, lines, self.blocks)


def request_of(workspace: Workspace, engine: Engine, options: SalesOptions, blocks: Blocks | None = None) -> Request:
    return Request(workspace, engine, source_of(options), roles_of(options), blocks or Blocks())


def one_basket(workspace: Workspace, analysis: str, basket: Sequence[str]) -> Request:
    """Request sales that consist of one basket, with these items."""
    query = sql("SELECT 1 AS basket, unnest([$items]) AS item", items=basket)
    return Request(workspace, workspace.engine, Source(query=query, schema=analysis), Roles(["basket"], "item"))


@dataclass(frozen=True)
class Sales:
    """Open sales: their lines, and the tables that can be built from those."""

    engine: Engine
    roles: Roles
    lines: Lines
    blocks: Blocks

    @property
    def period(self) -> Period:
        """The days that count, and the one on which they end. Only sales with a date have it."""
        assert self.lines.period
        return self.lines.period

    def before(self, day: date) -> "Sales":
        """Give the sales of the earlier days. Their working tables replace any that these sales have built."""
        query = sql("SELECT * FROM $lines WHERE day < CAST($day AS DATE)", lines=self.lines.view, day=str(day))
        return replace(
            self, lines=replace(self.lines, view=self.engine.view("earlier_lines", query), stored_pieces=None)
        )

    def without_refunds(self) -> "Sales":
        """Give the sales without the lines that only their amount shows to be refunds, unless returns are kept."""
        if not self.roles.amount or self.roles.returns == "keep":
            return self
        query = sql("SELECT * FROM $lines WHERE is_purchase OR basket_key IS NULL", lines=self.lines.view)
        return replace(self, lines=replace(self.lines, view=self.engine.view("unrefunded", query), stored_pieces=None))

    @cached_property
    def spellings(self) -> Spellings:
        return items.find_spellings(self.engine, self.lines)

    @cached_property
    def items(self) -> Numbering:
        return items.number_items(self.engine.local, self.spellings.table, self.roles)

    def baskets(self, hierarchy: Sql | None = None) -> Baskets:
        """Gather the lines into baskets. With a hierarchy, (item, item_group), they also hold their items' groups."""
        engine, roles, lines = self.engine, self.roles, self.lines
        with engine.progress.step("baskets") as step:
            spellings = self.spellings
            numbering = items.number_items(engine.local, spellings.table, roles, hierarchy) if hierarchy else self.items
            view = WorkingTable(lines.view, spellings.line_count)
            table = self._gather_baskets(view, numbering.codes)
            counts = {"line": view.rows, "basket": table.rows, "item": numbering.names.rows}
            step.detail = ", ".join(counted(count, noun) for noun, count in counts.items())
        return Baskets(
            roles=roles,
            keys=lines.keys,
            numbering=numbering,
            table=lambda: table,
            money=lambda: lines.money,
            categories=items.find_categories(engine.local, spellings.table, numbering) if roles.category else None,
            bands=lines.bands,
            outcome=replace(spellings.outcome, baskets=table.rows),
        )

    @cached_property
    def visits(self) -> customers.Visits:
        return customers.find_visits(self.engine, self.lines, self.roles)

    def purchases(self, numbering: Numbering, before: date | None = None) -> tuple[WorkingTable, int]:
        """Gather the purchases of the numbered products, on all days or the earlier. Check and count all baskets.

        The table has (customer, day, item_ids), of which the first two may be null. Each item of a visit is on just one
        row, with the last day on which the visit has it. Fees are left out.
        """
        engine, lines = self.engine.local, self.lines
        customer = name("customer") if self.roles.customer else cast(None, "INTEGER")
        columns = {"customer": customer, "day": name("day")} | self._checked_columns()
        is_kept = sql("day < CAST($day AS DATE)" if before else "true", day=str(before))
        with engine.progress.step("purchases"):
            bought = sql("(FROM $lines WHERE is_purchase)", lines=lines.view)
            view = WorkingTable(lines.view, sum(self.period.rows_by_day[day] for day in self.period.days))
            query = "FROM $codes SEMI JOIN (FROM $names WHERE NOT is_fee) USING (item_id)"
            codes = engine.create("product_codes", sql(query, codes=numbering.codes, names=numbering.names))
            numbered = sets.with_item_ids(bought, codes, columns)
            table, basket_count = sets.gather_purchases(engine, view, numbered, is_kept, self.blocks)
            return table, basket_count or lines.check_baskets(by_customer=True)

    def purchases_since(self, day: date, excluded: Sequence[str]) -> Sql:
        """Give a query for the purchase lines from that day on, with `item` as text, so that none need be numbered."""
        values = {"lines": self.lines.view, "item": self.lines.item, "dictionary_join": self.lines.dictionary_join}
        return load("sales/recent_purchases", first=str(day), excluded=excluded, **values)

    def count_lines(self) -> Outcome:
        """Count what became of the lines, for work that needs neither all their spellings nor their visits."""
        query = "SELECT count(*), count(*) - count(basket_key) - $returned, 0, $returned FROM $lines"
        figures = self.engine.row(sql(query, returned=self.lines.count_left_out, lines=self.lines.view))
        return self.lines.outcome(*figures)

    def _gather_baskets(self, view: WorkingTable, codes: WorkingTable) -> WorkingTable:
        engine, lines, roles = self.engine, self.lines, self.roles
        if lines.stored_pieces and engine is engine.local:
            pieces, maybe_split = lines.stored_pieces
            query = "SELECT basket_key FROM $pieces SEMI JOIN $keys USING (basket_key) GROUP BY ALL HAVING count(*) > 1"
            split = engine.create("split_baskets", sql(query, pieces=pieces, keys=maybe_split))
            selected = sets.select_pieces(pieces, roles, lines.money)
            return sets.baskets_from_pieces(engine.local, selected, split, codes, view.rows, self.blocks)
        numbered = sets.with_item_ids(view, codes, self._gathered_columns())
        check = partial(lines.check_baskets, by_customer=False) if lines.needs_checking else None
        return sets.gather_baskets(engine, view, numbered, self.blocks, check)

    def _checked_columns(self) -> dict[str, Sql]:
        """The columns that show whether any basket is suspect, unless none can be."""
        return self._gathered_columns() if self.lines.needs_checking else {}

    def _gathered_columns(self) -> dict[str, Sql]:
        """Those of the customer, the day, the store and the amount that the lines have, ready to be gathered."""
        columns = {each: name(each) for each in self.roles.basket_columns}
        return columns | {"amount": self.lines.money.units(name("amount"))} if self.roles.amount else columns
