"""What `affinities` stores for suggestions: each item's neighbours, and the weights that `recommend` needs."""

from pipeline.engines import Engine
from pipeline.findings.affinities import Pairs
from pipeline.mining.encoding import EncodedBaskets
from pipeline.mining.output import bands_table, groups_as
from pipeline.recommending.basket_weights import best_partners, learn_weights
from pipeline.recommending.schema import NEIGHBOURS, PAIR_BANDS, WEIGHTS
from pipeline.results.workspace import Workspace
from pipeline.statements import Hint, load, sql
from pipeline.text import counted


def stage(
    workspace: Workspace,
    miner: Engine,
    analysis: str,
    encoded: EncodedBaskets,
    pairs: Pairs,
    per_item: int,
    *,
    prefers_own_category: bool,
) -> None:
    """Stage `neighbours`, with `per_item` rows for each item, and the weights. `miner` is where the baskets are.

    With `prefers_own_category`, an item with too few partners gets its category's best sellers before the shop's.
    """
    with workspace.progress.step("neighbours") as step:
        query = load(
            "recommending/affinities/neighbours",
            items=encoded.items,
            partners=best_partners(workspace.engine, pairs.kept, encoded.items, pairs.search.min_count, per_item),
            per_item=per_item,
            prefers_own_category=prefers_own_category,
            groups=groups_as(NEIGHBOURS.beside(encoded.baskets.keys.by), sql("viewed.group_key")),
        ).hinted(Hint.JOINS_AS_WRITTEN)
        step.detail = counted(workspace.stage(analysis, NEIGHBOURS, query), "row")
    if encoded.baskets.bands:
        workspace.stage(analysis, PAIR_BANDS, bands_table(encoded.baskets.bands))
    with workspace.progress.step("weights") as step:
        query = sql("FROM $weights", weights=learn_weights(miner, encoded, pairs))
        step.detail = counted(workspace.stage(analysis, WEIGHTS, query), "weight")
