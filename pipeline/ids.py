"""The ids of the rows that are clustered."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np
import polars as pl

from pipeline.matrix import Indices


@dataclass
class Ids:
    """Holds ids in the order of a matrix's points, in blocks: in memory or, like the matrix, in a scratch folder."""

    folder: Path | None = None
    blocks: list[pl.Series | Path] = field(default_factory=list)

    def add(self, block: pl.Series) -> None:
        if self.folder:
            path = self.folder / f"ids{len(self.blocks)}.arrow"
            block.to_frame().write_ipc(path, compression="lz4")
            self.blocks.append(path)
        else:
            self.blocks.append(block)

    def __iter__(self) -> Iterator[tuple[slice, pl.Series]]:
        """Yields each block, with the slice of the points that it names."""
        start = 0
        for each in self.blocks:
            block = pl.read_ipc(each.read_bytes()).to_series() if isinstance(each, Path) else each
            yield slice(start, start + len(block)), block
            start += len(block)

    def take(self, places: Indices) -> pl.Series:
        """Returns the ids at these places, which must be in ascending order."""
        ranges = ((part, block, np.searchsorted(places, [part.start, part.stop])) for part, block in self)
        return pl.concat([block.gather(places[low:high] - part.start) for part, block, (low, high) in ranges])
