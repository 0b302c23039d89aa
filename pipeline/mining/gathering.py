"""The sales, from the whole source or from what the last run kept."""

from collections.abc import Iterator
from contextlib import contextmanager

from pipeline.engines import Engine, Made
from pipeline.mining.incremental.schema import Kept
from pipeline.mining.search import Tuning
from pipeline.mining.sold import Sold, from_source
from pipeline.results.workspace import Workspace
from pipeline.sales.roles import Sales
from pipeline.sources.source import Source


@contextmanager
def gathered(
    workspace: Workspace,
    engine: Engine,
    source: Source,
    columns: Sales,
    hierarchy: Made | None,
    kept: Kept | None,
    tuning: Tuning,
) -> Iterator[Sold]:
    """With `kept`, the run is incremental."""
    why_not = "the baskets stay on Spark" if engine is not workspace.engine else None
    if columns.layout != "long":
        why_not = f"what a row means under --layout {columns.layout} can depend on the other rows"
    if kept and not why_not:
        from pipeline.mining.incremental.night import updated

        with updated(workspace, kept, source, columns, hierarchy, tuning) as night:
            yield night
        return
    if kept:
        workspace.progress.notice(f"--incremental reads the whole source, since {why_not}.")
    yield from_source(workspace, engine, source, columns, hierarchy, tuning)
