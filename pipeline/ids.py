"""The ids of the rows that are measured, which go with their features wherever those go."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from pipeline.matrix import Indices


@dataclass
class Ids:
    """In the order of a matrix's columns, a block at a time: in memory or, like the matrix, in a scratch folder."""

    folder: Path | None = None
    blocks: list[pl.Series | Path] = field(default_factory=list)

    def add(self, block: pl.Series) -> None:
        if self.folder:
            block.to_frame().write_ipc(path := self.folder / f"ids{len(self.blocks)}.arrow", compression="lz4")
        self.blocks.append(path if self.folder else block)

    def __iter__(self) -> Iterator[tuple[slice, pl.Series]]:
        """Each block, with its places."""
        start = 0
        for each in self.blocks:
            block = pl.read_ipc(each.read_bytes()).to_series() if isinstance(each, Path) else each
            yield slice(start, start := start + len(block)), block

    def take(self, places: Indices) -> pl.Series:
        """`places` are in ascending order."""
        ranges = ((part, block, np.searchsorted(places, [part.start, part.stop])) for part, block in self)
        return pl.concat([block.gather(places[low:high] - part.start) for part, block, (low, high) in ranges])
