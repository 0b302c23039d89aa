"""`assign` after `segment`: the stored segments, for the customers of other sales lines."""

import numpy as np

from pipeline.clustering import assign as rows
from pipeline.clustering import products
from pipeline.clustering.nearest import nearest
from pipeline.errors import InputError
from pipeline.results.runs import Outcome
from pipeline.results.workspace import Workspace
from pipeline.segmenting import measuring
from pipeline.segmenting.settings import Settings
from pipeline.sources.shapes.sales import Sales
from pipeline.sources.source import Source
from pipeline.statements import load, sql
from pipeline.text import counted, listed


def assign(workspace: Workspace, source: Source, earlier: Settings) -> Outcome:
    engine = workspace.engine
    with workspace.reading(source.analysis) as catalog:
        stored = rows.loaded(engine, catalog)
        names = engine.rows(sql("SELECT CAST(cluster AS VARCHAR), name FROM $all", all=catalog["segments"]))
    try:
        found = measuring.bought(workspace, engine, source, Sales(**earlier.columns))
    except InputError as error:
        hint = "After `segment`, this reads sales lines like its own. For rows of features, give --id."
        raise InputError(f"{error} {hint}") from None
    with workspace.progress.step("assign") as step, products.single_threaded():
        if found.spent:
            seen = engine.rows(load("segmenting/overall_shares", spent=found.spent, customers=found.customers))
            if new := [each for each, _ in seen if each not in earlier.features]:
                engine.progress.notice(f"Left out, as new since the segments were found: {listed(new)}.")
            measured = measuring.by_mix(engine, found, dict(zip(earlier.features, earlier.overall, strict=True)), 0)
        else:
            measured = measuring.by_value(engine, found.customers, stored.model, 0)
            if not earlier.days / 1.5 < found.days < earlier.days * 1.5:
                engine.progress.notice(
                    f"These sales span {counted(found.days, 'day')}, and the segments are from {earlier.days:,}. "
                    "Baskets and spending grow with the time, so give as long a period."
                )
        labels = nearest(measured.points, np.array(earlier.centres))[0]
        rows.stage(workspace, source.analysis, stored, measured.ids, measured.points, labels)
        step.detail = counted(len(labels), "customer")
    found.outcome.labels = dict(names)
    return found.outcome
