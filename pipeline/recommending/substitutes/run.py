"""Runs the steps of `substitutes` in order, and stages its tables."""

import math
from collections.abc import Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pipeline.arrays import IntArray
from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.engines.spool import to_arrow
from pipeline.errors import InputError
from pipeline.matrix import Flags
from pipeline.recommending.schema import RANGE_REVIEW, SUBSTITUTES
from pipeline.recommending.substitutes.chance import ItemPairs, find_shared_buyers
from pipeline.recommending.substitutes.complements import drop_complements
from pipeline.recommending.substitutes.coverage import RankedSubstitutes, measure_coverage
from pipeline.recommending.substitutes.histories import Histories, sum_histories
from pipeline.recommending.substitutes.needs import group_into_needs
from pipeline.recommending.substitutes.panel import MAX_WORK, Panel, choose_customers, fetch_panel
from pipeline.results.runs import Outcome
from pipeline.sales import fees
from pipeline.sales.baskets import Baskets
from pipeline.sales.model import Request
from pipeline.statements import cast, load, name, sql
from pipeline.text import counted, listed

# Histories are summed, and kept, for about this many blocks of lines at a time.
_BLOCKS_AT_A_TIME = 3


def stage_substitutes(request: Request, top: int, *, all_customers: bool) -> Outcome:
    """Stage `substitutes` and `range_review`. If the request has a category, an item's substitutes share its own."""
    engine, progress = request.engine.local, request.workspace.progress
    with request.open() as sales:
        baskets = sales.baskets()
    with progress.step("histories") as step:
        products = _total_products(engine, baskets)
        histories = sum_histories(engine, baskets, products, _BLOCKS_AT_A_TIME * request.blocks.lines_in_a_block)
        step.detail = counted(histories.customers.rows, "customer")
    with progress.step("panel") as step:
        is_chosen, came_back = choose_customers(histories, math.inf if all_customers else MAX_WORK)
        _check_panel(came_back, int(is_chosen.sum()))
        panel = fetch_panel(engine, baskets, histories, is_chosen)
        step.detail = f"{counted(len(panel.band), 'customer')}, {counted(len(panel.item_ids), 'item')}"
    with progress.step("shared buyers") as step:
        categories = _categories(engine, baskets, panel) if baskets.categories else None
        pairs = find_shared_buyers(panel, categories, engine.threads)
        step.detail = counted(len(pairs.a), "pair")
    with progress.step("substitutes") as step:
        pairs, is_variant = drop_complements(panel, pairs, engine.threads)
        ranked = _rank(pairs, is_variant, panel.item_ids, top)
        step.detail = counted(len(pairs.a), "pair")
    with progress.step("range review"):
        _stage_tables(request, products, histories, panel, pairs, ranked)
    remarks = _remarks(engine, baskets, histories, len(panel.band), came_back)
    return baskets.outcome.with_remarks(*remarks, *fees.remarks(engine, baskets.numbering.names))


def _total_products(engine: DuckDB, baskets: Baskets) -> WorkingTable:
    """Create (item_id, item, label, baskets, revenue) for every item but the fees."""
    query = load(
        "recommending/substitutes/item_totals",
        baskets=baskets.table(),
        names=baskets.numbering.names,
        amount=sql("unnest(amounts)") if baskets.roles.amount else cast(None, "INTEGER"),
        revenue=baskets.money().from_units(name("amount")),
    )
    with engine.counting_in_arrays():
        products = engine.create("products", query)
    if not products.rows:
        raise InputError("Every item looks like postage or a fee. Check --item, or name the products with --include.")
    return products


def _check_panel(came_back: int, chosen: int) -> None:
    if not came_back:
        raise InputError(
            "No customer has bought products in more than one basket, so nothing shows what is bought in place of "
            "what. Check --customer and --basket, or take a longer period."
        )
    if not chosen:
        raise InputError(
            "Every customer has bought too much to be one shopper. Check --customer, or add --all-customers."
        )


def _categories(engine: DuckDB, baskets: Baskets, panel: Panel) -> IntArray:
    """Number the categories of the panel's items from 1. An item with none has 0."""
    assert baskets.categories
    if not baskets.categories.rows:
        raise InputError("No item has a value in the column of --within. Name another, or leave it out.")
    query = sql("SELECT item_id, dense_rank() OVER (ORDER BY category) FROM $table", table=baskets.categories)
    item_ids, numbers = engine.arrays(query).values()
    categories = np.zeros(baskets.numbering.names.rows + 1, np.int64)
    categories[item_ids] = numbers
    return categories[panel.item_ids]


def _rank(pairs: ItemPairs, is_variant: Flags, item_ids: IntArray, top: int) -> RankedSubstitutes:
    """List each pair both ways, and keep each item's best."""
    ranks = pairs.ranks()
    side, at = np.nonzero(ranks <= top)
    ids = item_ids[np.array([pairs.a, pairs.b])]
    return RankedSubstitutes(ids[side, at], ranks[side, at], ids[1 - side, at], pairs.score[at], is_variant[at])


def _stage_tables(
    request: Request,
    products: WorkingTable,
    histories: Histories,
    panel: Panel,
    pairs: ItemPairs,
    ranked: RankedSubstitutes,
) -> None:
    engine, all_ids = request.engine.local, np.arange(len(histories.is_product))
    coverage = measure_coverage(engine, histories, ranked)
    clusters = all_ids.copy()
    clusters[panel.item_ids] = panel.item_ids[group_into_needs(pairs, len(panel.item_ids))]
    figures: dict[str, NDArray[Any]] = {
        "item_id": all_ids,
        "cluster": clusters,
        "customers": coverage.buyers,
        "covered_share": coverage.covered_share,
        "plain_covered_share": coverage.plain_covered_share,
        "is_tested": np.isin(all_ids, panel.item_ids),
    }
    with engine.borrowing(_as_arrow(vars(ranked) | {"customers": coverage.shared_buyers})) as rows:
        query = load("recommending/substitutes/substitutes", ranked=rows, products=products)
        request.workspace.stage(request.analysis, SUBSTITUTES, query)
    with engine.borrowing(_as_arrow(figures)) as rows:
        query = load("recommending/substitutes/range_review", figures=rows, products=products)
        request.workspace.stage(request.analysis, RANGE_REVIEW, query)


def _as_arrow(columns: Mapping[str, NDArray[Any]]) -> pa.Table:
    return pa.table({column: to_arrow(values) for column, values in columns.items()})


def _remarks(engine: DuckDB, baskets: Baskets, histories: Histories, chosen: int, came_back: int) -> Iterator[str]:
    """Say whose baskets were not searched."""
    if chosen < came_back:
        yield (
            f"Substitutes were sought among a random {chosen:,} of the {counted(came_back, 'customer')} who came back, "
            "and their figures counted on all. To find more for the rarer items, add --all-customers, which is slower."
        )
    query = "SELECT CAST(customer AS VARCHAR) FROM $customers WHERE is_shared_account ORDER BY baskets DESC, 1"
    if shared := [each for (each,) in engine.rows(sql(query, customers=histories.customers))]:
        yield f"Taken for shared accounts, having too many baskets for one customer: {listed(shared, 5)}."
    query = "SELECT sum(baskets) FROM $customers WHERE NOT is_shared_account"
    if unknown := baskets.table().rows - engine.row(sql(query, customers=histories.customers))[0]:
        yield f"{counted(unknown, 'basket')} with no known customer: taken to be covered as the others are."
