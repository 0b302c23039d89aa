"""Declares the tables that keep lines from one run to the next."""

from typing import NamedTuple

from pipeline.results.schema import Table


class LineStore(NamedTuple):
    """The tables of a line store. Each is named after its field, and keeps that name so as to replace 0.3.0's."""

    # One row, with the `Manifest` as JSON.
    memo: Table
    # One row per piece: a basket's lines of one partition that agree in all but their item and their figures. It has
    # (partition_id, basket_key, spellings) and, if the sales have them, `day`, `customer`, `store`, `is_return`, and
    # lists in step with `spellings`: `amounts`, `quantities` and the kept columns. A run writes only its delta.
    pieces: Table
    # One row per split basket: (basket_key).
    split: Table
    # The dictionary of spellings: (spelling, group_key, item, tidy_label, tidy_category, lines).
    spellings: Table
    # The dictionaries of customers and of stores: (code, value).
    customers: Table
    stores: Table

    @property
    def dictionaries(self) -> dict[str, Table]:
        """The dictionary of each encoded column of the pieces, other than the spellings."""
        return {"customer": self.customers, "store": self.stores}


class NumberingTables(NamedTuple):
    """The tables that record how the last run numbered the items. Each run numbers them afresh, from the commonest."""

    # One row per spelling: (spelling, item_ids).
    codes: Table
    # One row per item: (item_id, group_key, item, grouped_by).
    names: Table


def hidden_tables(owner: str, table_names: tuple[str, ...]) -> list[Table]:
    """Declare hidden tables of these names. `owner` is `sales` for `load`, or else the command that keeps them."""
    keeper = "load" if owner == "sales" else f"{owner} --incremental"
    comment = f"Kept by {keeper} for later runs. Its columns may change."
    return [Table(f"_{owner}_{each}", comment, ()) for each in table_names]
