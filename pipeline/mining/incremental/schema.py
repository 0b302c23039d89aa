"""What `--incremental` keeps in the results database. Each command has tables of its own."""

from typing import NamedTuple

from pipeline.results.schema import Table


class Kept(NamedTuple):
    # One row, with `memo.Memo` as JSON.
    memo: Table
    # (slice, basket_key, spellings): some lines of a basket. Only the slices that change are written.
    pieces: Table
    # (slice, basket_key, amount, customer, spelling), with --amount or --customer. Written likewise.
    payments: Table
    # (basket_key), for the baskets that have several pieces.
    split: Table
    # (spelling, group_key, item, tidy_label, tidy_category, lines, item_ids). A spelling keeps its number from night
    # to night. Items are numbered afresh, from the commonest, and the tables below have the last run's numbers.
    spellings: Table
    # (item_id, group_key, item)
    names: Table
    # As `chance.Tallies`.
    size_bands: Table
    band_counts: Table
    # As `margin.Margin`, if there is one.
    itemsets: Table
    floors: Table


def kept_by(command: str) -> Kept:
    comment = f"Kept by {command} --incremental for its next run. Its columns may change."
    return Kept(*(Table(f"_{command}_{each}", comment, ()) for each in Kept._fields))
