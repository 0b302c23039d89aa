"""The sales, as every analysis takes them.

The model is the same whether its lines come from a source, from `load` or from Spark. Each part is built when it is
first asked for, so a command pays only for those that it uses.
"""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property, partial
from typing import Any

from pipeline.engines import Engine, WorkingTable
from pipeline.options.sales import SalesOptions
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import baskets, customers, items, reading
from pipeline.sales.baskets import Baskets
from pipeline.sales.blocks import Blocks
from pipeline.sales.customers import Visits
from pipeline.sales.items import Numbering, Spellings
from pipeline.sales.layout import lists
from pipeline.sales.lines import Lines
from pipeline.sales.roles import Roles, roles_of
from pipeline.sales.window import Period
from pipeline.sources import lookups
from pipeline.sources.columns import Needs, Usage
from pipeline.sources.source import Source, source_of
from pipeline.statements import Sql, load, sql
from pipeline.text import counted


@dataclass(frozen=True)
class Request:
    """Which sales a command wants. A source that names nothing stands for the loaded sales."""

    workspace: Workspace
    engine: Engine
    source: Source
    roles: Roles

    @property
    def analysis(self) -> str:
        return self.source.schema

    @property
    def selection(self) -> str | None:
        """The option that may have left some of a basket's lines out."""
        return "--where" if self.source.where else "--query" if self.source.query else None

    def with_roles(self, **changes: Any) -> "Request":
        return replace(self, roles=replace(self.roles, **changes))

    def found_category(self) -> str | None:
        """The column of a lookup table that seems to hold each item's category."""
        roles = self.roles
        if not (self.source.lookups and roles.item and roles.layout == "long"):
            return None
        return lookups.category_of(
            lookups.load_all(self.workspace, self.source, Needs(), Usage()), roles.item, [*roles.by, *roles.label]
        )

    @contextmanager
    def opened(self) -> Iterator["Sales"]:
        """Ask for the parts within the block. Tables that were built there last after it."""
        with reading.lines(self.workspace, self.engine, self.source, self.roles) as lines:
            yield Sales(self.engine, self.roles, lines)


def request_of(workspace: Workspace, engine: Engine, options: SalesOptions) -> Request:
    return Request(workspace, engine, source_of(options), roles_of(options))


def one_basket(workspace: Workspace, analysis: str, held: Sequence[str]) -> Request:
    query = sql("SELECT 1 AS basket, unnest([$items]) AS item", items=held)
    return Request(workspace, workspace.engine, Source(query=query, schema=analysis), Roles(["basket"], "item"))


@dataclass(frozen=True)
class Sales:
    engine: Engine
    roles: Roles
    lines: Lines

    @property
    def period(self) -> Period:
        """The days that count, and the one on which they end. Only sales with a date have it."""
        assert self.lines.period
        return self.lines.period

    def before(self, day: date) -> "Sales":
        """The sales of the earlier days. Their parts take the place of any that these sales have built."""
        query = sql("SELECT * FROM $lines WHERE day < CAST($day AS DATE)", lines=self.lines.view, day=str(day))
        return Sales(self.engine, self.roles, replace(self.lines, view=self.engine.view("earlier_lines", query)))

    @cached_property
    def spellings(self) -> Spellings:
        return items.spellings_of(self.engine, self.lines)

    @cached_property
    def items(self) -> Numbering:
        return items.numbered(self.engine.local, self.spellings.table, self.roles.exclude, None)

    def baskets(self, hierarchy: Sql | None = None, blocks: Blocks | None = None) -> Baskets:
        """With a hierarchy, (item, item_group), a basket also holds its items' groups."""
        engine, roles, lines = self.engine, self.roles, self.lines
        check = partial(lines.check_baskets, by_customer=False) if lines.needs_checking else None
        if check and (roles.customer or roles.store or roles.amount):  # Gathering the baskets shows only their days.
            check()
            check = None
        with engine.progress.step("baskets") as step:
            spelt = self.spellings
            numbering = items.numbered(engine.local, spelt.table, roles.exclude, hierarchy) if hierarchy else self.items
            table = lists.of_baskets(engine, lines.view, numbering.codes, spelt.lines, blocks or Blocks(), check)
            figures = {"line": spelt.lines, "basket": table.rows, "item": numbering.names.rows}
            step.detail = ", ".join(counted(count, noun) for noun, count in figures.items())
        paid = None
        if roles.amount or roles.customer:
            paid = engine.create(
                "basket_lines", baskets.coded_lines(engine, lines.view, table, lines.view, numbering.codes, roles)
            )
        return Baskets(
            roles=roles,
            keys=lines.keys,
            numbering=numbering,
            table=lambda: table,
            lines=paid,
            categories=items.categories(engine.local, spelt.table, numbering) if roles.category else None,
            bands=lines.bands,
            outcome=replace(spelt.outcome, baskets=table.rows),
        )

    @cached_property
    def basket_days(self) -> WorkingTable:
        """(basket_key, customer, store, day, is_return, is_purchase, lines, amount), mostly one row to a basket."""
        with self.engine.progress.step("purchases") as step:
            store = sql("store," if self.roles.store else "")
            made = self.engine.create("basket_days", load("sales/basket_days", lines=self.lines.view, store=store))
            step.detail = counted(made.rows, "row")
        return made

    @cached_property
    def visits(self) -> Visits:
        return customers.visits(self.engine, self.lines, self.basket_days)

    @cached_property
    def purchase_lines(self) -> WorkingTable:
        """A view of the lines that are purchases, with `item_id`."""
        query = "SELECT * FROM $lines JOIN $codes USING (spelling) WHERE basket_key IS NOT NULL AND is_purchase"
        return self.engine.view("purchase_lines", sql(query, lines=self.lines.view, codes=self.items.codes))

    @cached_property
    def purchases(self) -> WorkingTable:
        """A view of (customer, item_id, day), with a row for each visit on which the item was bought."""
        return self.engine.view("visit_items", load("sales/customers/purchases", purchase_lines=self.purchase_lines))

    def purchases_since(self, day: date) -> Sql:
        """A query for the purchase lines from that day on, with `item` as text. It needs no numbering of the items."""
        values = {"lines": self.lines.view, "item": self.lines.item, "dictionary": self.lines.dictionary}
        return load("sales/recent_purchases", first=str(day), excluded=self.roles.exclude, **values)

    def checked_outcome(self) -> Outcome:
        """Check the baskets, and count them and the lines, for work that asks for no part that does."""
        count = self.lines.check_baskets(by_customer=True)
        query = "SELECT count(*), count(*) - count(basket_key) - $returned, 0, $returned FROM $lines"
        figures = self.engine.row(sql(query, returned=self.lines.returned, lines=self.lines.view))
        return replace(self.lines.outcome(*figures), baskets=count)
