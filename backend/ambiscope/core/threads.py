"""Kernels run on plain threads: Celery's processes are daemonic and cannot start a process pool."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from itertools import pairwise
from typing import TypeVar

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import I64

Item = TypeVar("Item")
Result = TypeVar("Result")


def available_threads() -> int:
    """The cores that this process may use, which on a cluster is not all of the machine's."""
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def map_threads(
    work: Callable[[Item], Result], items: Iterable[Item], threads: int
) -> list[Result]:
    """`work` on each item, results in order. An error cancels the items not yet begun."""
    if len(items := list(items)) < 2 or threads == 1:
        return [work(item) for item in items]
    context = copy_context()  # it says where to spill
    with ThreadPoolExecutor(threads) as pool:
        return list(pool.map(lambda item: context.copy().run(work, item), items))


def map_in_rounds(
    work: Callable[[Item], Result],
    items: Sequence[Item],
    threads: int,
    report: Callable[[float], None],
    per_thread: int = 3,
) -> Iterator[Result]:
    """Results in order, with only a few for each thread held at once."""
    step = per_thread * threads
    for first in range(0, len(items), step):
        report(first / len(items))
        yield from map_threads(work, items[first : first + step], threads)


def map_rows(
    work: Callable[[int, int], Result], starts: I64, threads: int, pieces: int = 16
) -> list[Result]:
    """`work(first, last)` on runs of ragged rows that hold about equally many items.

    The runs do not depend on `threads`, so neither does a sum over their results. What a run
    has read of spilled arrays is released after it.
    """

    def run(rows: tuple[int, int]) -> Result:
        result = work(*rows)
        spill.release()
        return result

    inner = np.searchsorted(starts, np.linspace(starts[0], starts[-1], pieces + 1)[1:-1])
    edges = sorted({0, *inner.tolist(), len(starts) - 1})
    return map_threads(run, pairwise(edges), threads)
