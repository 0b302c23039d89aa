"""What a search needs to know of the sales, and getting it from a whole source."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

from pipeline.engines import Engine, Made
from pipeline.mining import baskets, output, schema
from pipeline.mining.baskets import Numbering
from pipeline.mining.chance import Tallies
from pipeline.mining.search import Tuning
from pipeline.mining.variants import revenue
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.sales import lines as sales
from pipeline.sales.bands import Band
from pipeline.sales.lines import Keys, Lines
from pipeline.sales.roles import Sales
from pipeline.sources.source import Source
from pipeline.statements import Sql, load, name, sql


@dataclass(frozen=True)
class Sold:
    keys: Keys
    numbering: Numbering
    # (item_id, group_key, item, label, count, baskets)
    items: Made
    tallies: Tallies
    # (basket_key, item_ids). A night that corrects stored counts may never need them.
    baskets: Callable[[], Made]
    # (basket_key, item_id, amount, customer), if the sales have either of those.
    amounts: Made | None
    # (item_id, category), if the sales have that.
    categories: Made | None
    bands: Sequence[Band]
    outcome: Outcome

    def stage_transactions(self, workspace: Workspace, analysis: str) -> None:
        stored = schema.STORED_TRANSACTIONS
        workspace.stage(analysis, stored, sql("SELECT basket_key, item_ids FROM $baskets", baskets=self.baskets()))
        workspace.stage_view(analysis, schema.TRANSACTIONS, output.transactions(self.keys, name(analysis, stored.name)))


def from_source(
    workspace: Workspace, engine: Engine, source: Source, columns: Sales, hierarchy: Made | None, tuning: Tuning
) -> Sold:
    with sales.lines(workspace, engine, source, columns) as lines:
        return of_lines(engine, lines, columns, hierarchy, tuning)


def of_lines(engine: Engine, lines: Lines, columns: Sales, hierarchy: Made | None, tuning: Tuning) -> Sold:
    output.check_names(lines)
    table, numbering, outcome = baskets.gather(engine, lines, columns.exclude, hierarchy, tuning)
    amounts = categories = None
    if columns.amount or columns.customer:
        amounts = engine.create("amounts", revenue.by_item(lines.view, numbering.codes, columns))
    if columns.category:
        query = "SELECT spelling, category, count(*) AS lines FROM $lines WHERE basket_key IS NOT NULL GROUP BY ALL"
        categories = categories_of(
            engine.local, engine.fetched(sql(query, lines=lines.view)), lines.category, numbering
        )
    tallies = baskets.tally(engine, table, lines, numbering, columns)
    items = baskets.count_items(engine.local, numbering, tallies)
    return Sold(lines, numbering, items, tallies, lambda: table, amounts, categories, lines.bands, outcome)


def categories_of(engine: Engine, counted: Sql, text: Sql, numbering: Numbering) -> Made:
    """From (spelling, category, lines)."""
    query = load("mining/baskets/item_categories", counted=counted, codes=numbering.codes, text=text)
    return engine.create("item_categories", query)
