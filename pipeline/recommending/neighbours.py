"""`neighbours`: what to show beside each item. The weights that `recommend` needs are stored with it."""

from pipeline.engines import Engine
from pipeline.findings.affinities import Pairs
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.output import bands_table, groups_as
from pipeline.recommending import learning
from pipeline.recommending.schema import NEIGHBOURS, PAIR_BANDS, WEIGHTS
from pipeline.results.workspace import Workspace
from pipeline.statements import Hint, load, sql
from pipeline.text import counted


def stage(
    workspace: Workspace,
    miner: Engine,
    analysis: str,
    encoded: EncodedBaskets,
    paired: Pairs,
    most: int,
    *,
    has_kin: bool,
) -> None:
    """With `has_kin`, an item's own category comes before the best sellers."""
    engine = workspace.engine
    with workspace.progress.step("neighbours") as step:
        links = engine.create("partners", learning.links(paired.kept, encoded.items, paired.search.min_count, most))
        query = load(
            "recommending/learning/neighbours",
            items=encoded.items,
            categories=encoded.baskets.categories or sql("(SELECT 0 AS item_id, '' AS category WHERE false)"),
            links=links,
            most=most,
            has_kin=has_kin,
            groups=groups_as(NEIGHBOURS.beside(encoded.baskets.keys.by), sql("own.group_key")),
        ).hinted(Hint.JOINS_AS_WRITTEN)
        step.detail = counted(workspace.stage(analysis, NEIGHBOURS, query), "row")
    if encoded.baskets.bands:
        workspace.stage(analysis, PAIR_BANDS, bands_table(encoded.baskets.bands))
    with workspace.progress.step("weights") as step:
        query = sql("FROM $weights", weights=learning.weights(miner, encoded, paired))
        step.detail = counted(workspace.stage(analysis, WEIGHTS, query), "weight")
