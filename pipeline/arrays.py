"""Small operations on NumPy arrays of whole numbers, which the layouts and the scorer share."""

from itertools import pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

IntArray = NDArray[np.integer[Any]]


def sort_pairs(major: IntArray, minor: IntArray) -> tuple[IntArray, IntArray]:
    """Sort pairs of numbers, none below 0, by the first and then the second. Both must fit in 63 bits together.

    Packing each pair into one number is several times as quick as `argsort`, and narrow numbers are quicker still.
    """
    minor_bits, major_bits = (int(each.max(initial=0)).bit_length() for each in (minor, major))
    kind: type[np.unsignedinteger[Any]] = np.uint32 if major_bits + minor_bits <= 32 else np.uint64
    packed = major.astype(kind)
    packed <<= minor_bits
    np.bitwise_or(packed, minor, out=packed, dtype=kind, casting="unsafe")
    packed.sort()
    return (packed >> minor_bits).astype(major.dtype), (packed & (2**minor_bits - 1)).astype(minor.dtype)


def run_starts(*columns: IntArray) -> IntArray:
    """Find where each run of equal rows begins: [4, 4, 7] gives [0, 2]."""
    is_start = np.zeros(len(columns[0]), bool)
    is_start[:1] = True
    for column in columns:
        is_start[1:] |= column[1:] != column[:-1]
    return np.flatnonzero(is_start)


def expand_ranges(starts: IntArray, stops: IntArray) -> tuple[IntArray, IntArray]:
    """List the members of ranges, each after its range's index: 5:7 and 2:3 give [0, 0, 1] and [5, 6, 2]."""
    lengths = stops - starts
    ranges = np.arange(len(starts)).repeat(lengths)
    return ranges, np.arange(len(ranges)) + (stops - lengths.cumsum()).take(ranges)


def slices_of_size(sizes: IntArray, total: int) -> list[slice]:
    """Split things of these sizes into consecutive slices of about that total size. There is at least one."""
    edges = np.flatnonzero(np.diff(np.cumsum(sizes) // total)) + 1
    return [slice(start, stop) for start, stop in pairwise([0, *edges, len(sizes)])]
