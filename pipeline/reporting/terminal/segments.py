"""What `segment` says when it has finished."""

from pipeline.reporting.data import segments
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal.summaries import Finished


def summary(finished: Finished) -> Summary:
    found = segments.read(finished.engine, finished.stored)
    rows = [
        (
            str(it.cluster),
            it.name,
            f"{it.customers:,}",
            f"{it.share:.1%}",
            f"{it.revenue_share or 0:.1%}",
            "" if it.stability is None else f"{it.stability:.2f}",
        )
        for it in found.segments
    ]
    return [
        finished.headline("line", customer=finished.count("customers"), segment=len(rows)),
        Grid("Segments", ("", "name", "customers", "share", "share of money", "stability"), rows, words=[1]),
        *(f"{each.cluster}. {each.description}" for each in found.segments),
        *filter(None, [found.traits]),
        found.verdict,
    ]
