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
from pipeline.results.workspace import Workspace
from pipeline.sales import lines as sales
from pipeline.sales import window
from pipeline.sales.roles import Sales
from pipeline.sales.window import Window
from pipeline.segmenting import measuring
from pipeline.segmenting.measuring import Bought
from pipeline.segmenting.settings import Settings
from pipeline.sources.source import Source
from pipeline.statements import sql
from pipeline.text import counted


def assign(
    workspace: Workspace, source: Source, earlier: Settings, as_of: date | None, trust: Sequence[str]
) -> Outcome:
    engine, centres = workspace.engine, np.array(earlier.centres)
    with workspace.reading(source.schema) as catalog:
        stored = rows.loaded(engine, catalog)
        query = sql("SELECT cluster, name, customers FROM $all ORDER BY cluster", all=catalog["segments"])
        segments = engine.rows(query)
    columns = Sales(**earlier.columns, window=Window(as_of=as_of))
    found = _bought(workspace, source, earlier, replace(columns, trust=[*columns.trust, *trust]))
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
        rows.stage(workspace, source.schema, replace(stored, centroids=centres), measured.ids, measured.points, labels)
        step.detail = counted(len(labels), "customer")
    found.outcome.labels = {str(cluster): name for cluster, name, _ in segments}
    return found.outcome


def _bought(workspace: Workspace, source: Source, earlier: Settings, columns: Sales) -> Bought:
    """The lines may be of customers who have all been away, so their last day need not be the shop's."""
    engine, as_of = workspace.engine, columns.window.as_of
    with ExitStack() as stack:
        try:
            lines = stack.enter_context(sales.lines(workspace, engine, source, columns))
        except InputError as error:
            hint = "After `segment`, this reads sales lines like its own. For rows of features, give --id."
            raise InputError(f"{error} {hint}") from None
        assert lines.period
        last = as_of or max(lines.period.latest or date.min, date.fromisoformat(earlier.as_of))
        columns = replace(columns, window=Window(earlier.window, last))
        if earlier.window:
            period = window.period(columns.window, lines.period.rows)
            query = sql("FROM $lines WHERE day >= CAST($first AS DATE)", lines=lines.view, first=str(period.first))
            view = engine.view("lines_in_window", query)
            (baskets,) = engine.row(sql("SELECT count(DISTINCT basket_key) FROM $lines", lines=view))
            lines = replace(lines, view=view, period=period, baskets=baskets)
        return measuring.summed(engine, lines, columns)
