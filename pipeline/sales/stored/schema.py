"""The tables that keep lines from one run to the next."""

from typing import NamedTuple

from pipeline.results.schema import Table


class Store(NamedTuple):
    # One row, with `memo.Memo` as JSON.
    memo: Table
    # A row for each piece of a basket: its lines of one slice that agree in all but their item and their figures.
    # (slice, basket_key, spellings) and, as the sales have them, `day`, `customer`, `store`, `is_return`, and lists
    # beside `spellings`: `amounts`, `quantities` and the kept columns. Only the slices that change are written.
    pieces: Table
    # (basket_key), for the baskets that have several pieces.
    split: Table
    # (spelling, group_key, item, tidy_label, tidy_category, lines). A spelling keeps its number from run to run.
    spellings: Table
    # (code, value). The pieces hold these codes.
    customers: Table
    stores: Table


class Numbers(NamedTuple):
    """How the last run numbered the items. Each run numbers them afresh, from the commonest."""

    # (spelling, item_ids)
    codes: Table
    # (item_id, group_key, item, grouped_by)
    names: Table


def storage(owner: str, parts: tuple[str, ...]) -> list[Table]:
    """`owner` is `sales`, for the loaded sales, or the command that keeps lines for itself."""
    keeper = "load" if owner == "sales" else f"{owner} --incremental"
    return [
        Table(f"_{owner}_{each}", f"Kept by {keeper} for later runs. Its columns may change.", ()) for each in parts
    ]
