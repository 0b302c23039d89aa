"""Builds the summary of `substitutes`."""

from pipeline.reporting.data.analysis import Record
from pipeline.reporting.data.substitutes import RangeReview, read_review
from pipeline.reporting.grid import Grid, Summary
from pipeline.reporting.terminal.summaries import Finished
from pipeline.text import listed

_SHOWN_ITEMS, _SHOWN_NEEDS, _SHOWN_MEMBERS = 6, 5, 3


def summary(finished: Finished) -> Summary:
    review = read_review(finished, vars(finished.run.options)["within"], _SHOWN_ITEMS, _SHOWN_NEEDS)
    opening = [*finished.sales_headline(), review.overview()]
    if not review.totals.replaceable:
        return opening
    grids = (
        _items("Easiest to replace", review, review.best_covered),
        _items("Most to lose", review, review.most_at_risk),
        _needs(review),
    )
    return [*opening, *(grid for grid in grids if grid.rows), *review.cautions()]


def _items(title: str, review: RangeReview, rows: list[Record]) -> Grid:
    cells = [
        (
            review.figure(row.sales),
            f"{row.covered_share:.0%}",
            review.figure(row.at_risk),
            f"{review.captions[row.item]} -> {review.captions.get(row.substitute, 'none found')}",
        )
        for row in rows
    ]
    return Grid(title, (review.measure, "covered", "at risk", "item -> first substitute"), cells, text_columns=[3])


def _needs(review: RangeReview) -> Grid:
    cells = [
        (str(row.need), review.figure(row.sales), listed((review.captions[code] for code in row.items), _SHOWN_MEMBERS))
        for row in review.needs
    ]
    return Grid("Largest needs", ("need", review.measure, "items"), cells, text_columns=[2])
