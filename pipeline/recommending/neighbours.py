"""`neighbours`: what to show beside each item. The weights that `recommend` needs are stored with it."""

from pipeline.engines import Engine
from pipeline.findings.affinities import Paired
from pipeline.mining.output import bands_table, groups_as
from pipeline.mining.sold import Sold
from pipeline.recommending import learning
from pipeline.recommending.schema import NEIGHBOURS, PAIR_BANDS, WEIGHTS
from pipeline.results.workspace import Workspace
from pipeline.statements import Hint, load, sql
from pipeline.text import counted


def stage(
    workspace: Workspace, miner: Engine, analysis: str, sold: Sold, paired: Paired, most: int, *, has_kin: bool
) -> None:
    """With `has_kin`, an item's own category comes before the best sellers."""
    engine = workspace.engine
    with workspace.progress.step("neighbours") as step:
        links = engine.create("partners", learning.links(paired.kept, sold.items, paired.search.min_count, most))
        query = load(
            "recommending/learning/neighbours",
            items=sold.items,
            categories=sold.baskets.categories or sql("(SELECT 0 AS item_id, '' AS category WHERE false)"),
            links=links,
            most=most,
            has_kin=has_kin,
            groups=groups_as(NEIGHBOURS.beside(sold.baskets.keys.by), sql("own.group_key")),
        ).hinted(Hint.JOINS_AS_WRITTEN)
        step.detail = counted(workspace.stage(analysis, NEIGHBOURS, query), "row")
    if sold.baskets.bands:
        workspace.stage(analysis, PAIR_BANDS, bands_table(sold.baskets.bands))
    with workspace.progress.step("weights") as step:
        query = sql("FROM $weights", weights=learning.weights(miner, sold, paired))
        step.detail = counted(workspace.stage(analysis, WEIGHTS, query), "weight")
