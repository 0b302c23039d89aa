"""The item-to-item model that suggestions are scored with, and how to read the one that `affinities` stored."""

from collections.abc import Sequence
from dataclasses import dataclass

from pipeline.engines import WorkingTable
from pipeline.engines.duck import DuckDB
from pipeline.findings.schema import PAIRS, STORED_PAIR_ITEMS
from pipeline.mining.output import stored_groups
from pipeline.recommending.groups import group_text
from pipeline.recommending.schema import WEIGHTS
from pipeline.results.catalog import Catalog
from pipeline.sales import fees
from pipeline.statements import Sql, load, name, sql

# Weights are multiplied by this and rounded. Whole numbers add up the same in any order, so ties always fall alike.
WEIGHT_SCALE = 2**20
# Every item id is below this, so SQL can pack a weight and an id as `weight * ITEM_ID_LIMIT + id`. Keeping the largest
# of such numbers takes less than half the time of ranking with a window.
ITEM_ID_LIMIT = 2**27


@dataclass(frozen=True)
class ItemModel:
    """How much having one item speaks for or against suggesting another."""

    # (item_id, group_id, item, label, fallback_rank). When too few items have a score, those of the recipient's `--by`
    # group fill the list in the order of `fallback_rank`. An item whose rank is null is never suggested.
    items: WorkingTable
    # (item_id, suggested, weight): having `item_id` adds `weight` to the score of the item whose id is `suggested`.
    # The rows whose `item_id` is 0 are intercepts, which are added whatever the recipient has.
    weights: Sql


def stored_model(
    engine: DuckDB, stored: Catalog, excluded: Sequence[str] = (), included: Sequence[str] = ()
) -> tuple[ItemModel, list[str]]:
    """Copy the model that `affinities` stored, so that the database can be closed. Also returns its `--by` columns."""
    weights = engine.create("weights", sql("FROM $weights", weights=stored.require(WEIGHTS.name, "affinities")))
    columns = PAIRS.groups_among(engine.columns(sql("FROM $pairs", pairs=stored.require(PAIRS.name, "affinities"))))
    # `pairs` puts by_ before the name of a group column that would clash with one of its own.
    by = [
        each.removeprefix("by_") if each.removeprefix("by_").casefold() in PAIRS.columns else each for each in columns
    ]
    return basket_model(engine, stored[STORED_PAIR_ITEMS.name], weights, by, excluded, included), by


def basket_model(
    engine: DuckDB,
    items: Sql,
    weights: WorkingTable,
    by: Sequence[str] = (),
    excluded: Sequence[str] = (),
    included: Sequence[str] = (),
) -> ItemModel:
    """Make the model for baskets, which falls back on best sellers. Its items have a column `group_text` too.

    It never suggests an `excluded` item, or a fee that is not `included`.
    """
    excluded = [*excluded, *fees.among(engine, items, included)]
    group = group_text(engine, items, [name(each) for each in stored_groups(by)])
    query = load("recommending/scoring/model_items", items=items, group=group, excluded=excluded)
    return ItemModel(engine.create("model_items", query), weights)
