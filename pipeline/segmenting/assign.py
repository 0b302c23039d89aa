"""The work of `assign` after `segment`: puts the customers of other sales lines into the stored segments."""

from contextlib import ExitStack
from dataclasses import replace

import numpy as np

from pipeline.clustering.assign import load_clustering, stage_assignments
from pipeline.clustering.kernels import products
from pipeline.clustering.kernels.centroids import nearest_centroid
from pipeline.clustering.output import Stager
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.sales.model import Request
from pipeline.segmenting.features import CustomerTotals, dataset_as_stored, sum_customers
from pipeline.segmenting.settings import Settings
from pipeline.statements import sql
from pipeline.text import counted

# Sales that span so many times as long as the segments' did, or as short, get a warning.
_MAX_PERIOD_RATIO = 1.5


def assign_customers(request: Request, earlier: Settings) -> Outcome:
    workspace, engine, centres = request.workspace, request.engine.local, np.array(earlier.centres)
    with workspace.reading(request.analysis) as catalog:
        stored = load_clustering(engine, catalog)
        query = sql("SELECT cluster, name, customers FROM $segments ORDER BY cluster", segments=catalog["segments"])
        segments = engine.rows(query)
    totals = _read_totals(request)
    if not earlier.mix and not earlier.days / _MAX_PERIOD_RATIO < totals.days < earlier.days * _MAX_PERIOD_RATIO:
        engine.progress.notice(
            f"These sales span {counted(totals.days, 'day')}, and the segments are from {earlier.days:,}. "
            "Baskets and spending grow with the time, so give as long a period."
        )
    with workspace.progress.step("assign") as step, products.single_threaded():
        dataset = dataset_as_stored(engine, totals, earlier, stored.model)
        labels = nearest_centroid(dataset.points, centres)[0]
        # Distances are to the mean of a segment's members. One that has none has only its centre.
        centres[:, [cluster - 1 for cluster, _, customers in segments if customers]] = stored.centroids
        stored = replace(stored, centroids=centres)
        stage_assignments(Stager(workspace, request.analysis), stored, dataset.ids, dataset.points, labels)
        step.detail = counted(len(labels), "customer")
    return replace(totals.outcome, labels={str(cluster): name for cluster, name, _ in segments})


def _read_totals(request: Request) -> CustomerTotals:
    """Sums the customers. A source that cannot be opened may be rows of features, so its refusal says so."""
    with ExitStack() as stack:
        try:
            sales = stack.enter_context(request.open())
        except InputError as error:
            hint = "After `segment`, this reads sales lines like its own. For rows of features, give --id."
            raise InputError(f"{error} {hint}") from None
        return sum_customers(sales)
