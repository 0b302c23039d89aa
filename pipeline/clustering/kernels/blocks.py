"""Splits work on many points into blocks, and shares the blocks between threads."""

from collections.abc import Callable, Iterable, Iterator

import polars as pl

from pipeline.threads import Part, Result, ordered_map

# Values to hold at a time: enough to hide the cost of starting a query, and few enough to stay in the cache.
BLOCK_SIZE = 2_000_000
# Polars has threads of its own, and each further block would take more memory than --memory-limit has set aside.
_MAX_THREADS = 2
# Light work holds little memory. More threads than this would only wait for Python.
_MAX_LIGHT_THREADS = 8


def slices(count: int, step: int) -> Iterator[slice]:
    return (slice(start, min(start + step, count)) for start in range(0, count, step))


def blocks(count: int, values_each: int) -> Iterator[slice]:
    """Splits `count` points, which take so many values each, into slices of about a block of values."""
    return slices(count, max(1, BLOCK_SIZE // max(values_each, 1)))


def triangle_blocks(count: int, block_size: int = BLOCK_SIZE) -> Iterator[slice]:
    """Splits the points into slices, each of which makes about a block of pairs with the points after it."""
    start = 0
    while start < count - 1:
        stop = min(count - 1, start + max(1, block_size // (count - start)))
        yield slice(start, stop)
        start = stop


def parallel_map(work: Callable[[Part], Result], parts: Iterable[Part], *, is_light: bool = False) -> Iterator[Result]:
    """Yields the result for each part, in order. While Polars measures one block, NumPy can work on another."""
    parts, max_threads = list(parts), _MAX_LIGHT_THREADS if is_light else _MAX_THREADS
    return ordered_map(work, parts, min(len(parts), pl.thread_pool_size(), max_threads))


def parallel_for(work: Callable[[slice], None], parts: Iterable[slice]) -> None:
    list(parallel_map(work, parts))
