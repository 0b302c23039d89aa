"""Builds the summary of `segment`."""

from pipeline.reporting.data.segments import read_segments
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal.summaries import Finished


def summary(finished: Finished) -> Summary:
    segments, _, verdict, traits = read_segments(finished)
    rows = [
        (
            str(segment.cluster),
            segment.name,
            f"{segment.customers:,}",
            f"{segment.share:.1%}",
            f"{segment.revenue_share or 0:.1%}",
            "" if segment.stability is None else f"{segment.stability:.2f}",
        )
        for segment in segments
    ]
    return [
        finished.headline("line", customer=finished.count("customers"), segment=len(rows)),
        Grid("Segments", ("", "name", "customers", "share", "share of money", "stability"), rows, text_columns=[1]),
        *(f"{segment.cluster}. {segment.description}" for segment in segments),
        *([traits] if traits else []),
        verdict,
    ]
