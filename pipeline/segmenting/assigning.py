"""`assign` after `segment`: the stored segments, for the customers of other sales lines."""

from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import replace
from datetime import date

import numpy as np

from pipeline.clustering import assign as rows
from pipeline.clustering import products
from pipeline.clustering.nearest import nearest
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.sales.model import Request
from pipeline.sales.roles import Roles
from pipeline.sales.window import Window
from pipeline.segmenting import measuring
from pipeline.segmenting.measuring import Bought
from pipeline.segmenting.settings import Settings
from pipeline.statements import sql
from pipeline.text import counted


def roles_as_before(earlier: Settings, as_of: date | None, trust: Sequence[str]) -> Roles:
    """The lines may be of customers who have all been away, so their last day need not be the shop's."""
    roles = Roles(**earlier.columns, window=Window(earlier.window, as_of, reached=date.fromisoformat(earlier.as_of)))
    return replace(roles, trust=[*roles.trust, *trust])


def assign(request: Request, earlier: Settings) -> Outcome:
    workspace, engine, centres = request.workspace, request.engine.local, np.array(earlier.centres)
    with workspace.reading(request.analysis) as catalog:
        stored = rows.loaded(engine, catalog)
        query = sql("SELECT cluster, name, customers FROM $all ORDER BY cluster", all=catalog["segments"])
        segments = engine.rows(query)
    found = _bought(request)
    if not earlier.mix and not earlier.days / 1.5 < found.days < earlier.days * 1.5:
        engine.progress.notice(
            f"These sales span {counted(found.days, 'day')}, and the segments are from {earlier.days:,}. "
            "Baskets and spending grow with the time, so give as long a period."
        )
    with workspace.progress.step("assign") as step, products.single_threaded():
        measured = measuring.as_before(engine, found, earlier, stored.model)
        labels = nearest(measured.points, centres)[0]
        # Distances are to the mean of a segment's members. One that has none has only its centre.
        centres[:, [cluster - 1 for cluster, _, customers in segments if customers]] = stored.centroids
        rows.stage(
            workspace, request.analysis, replace(stored, centroids=centres), measured.ids, measured.points, labels
        )
        step.detail = counted(len(labels), "customer")
    return replace(found.outcome, labels={str(cluster): name for cluster, name, _ in segments})


def _bought(request: Request) -> Bought:
    with ExitStack() as stack:
        try:
            sales = stack.enter_context(request.opened())
        except InputError as error:
            hint = "After `segment`, this reads sales lines like its own. For rows of features, give --id."
            raise InputError(f"{error} {hint}") from None
        return measuring.bought(sales)
