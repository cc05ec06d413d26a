"""Sharing the spans of a modality's files among threads."""

from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_EXCEPTION, Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import replace
from threading import Event
from typing import TypeVar

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.base.counts_file import site_keys
from ambiscope.core.counting.alignments import FileSetup
from ambiscope.core.counting.rows import EXONIC
from ambiscope.core.counting.scan_state import ANTISENSE, SENSE, UNSTRANDED
from ambiscope.core.counting.scanner import Scanner
from ambiscope.core.counting.tally import SpanTally
from ambiscope.core.counting.tracks import LAST_PLACE
from ambiscope.core.counting.work import OnProgress, Work
from ambiscope.core.inputs.alignments.file import AlignmentFile, Span
from ambiscope.core.inputs.annotations.intervals import Genes

Task = tuple[int, Sequence[Span]]  # a file of the modality, and spans to scan as one
Item = TypeVar("Item")
Result = TypeVar("Result")

_LARGEST_SPAN = 512 << 20  # bytes, which bounds the molecules that one thread has open
_SMALLEST_SPAN = {"BAM": 1 << 20, "CRAM": 16 << 20, "SAM": 128 << 20}  # decoders are slow to start
_FEWEST_FOR_STRAND = 200  # molecules in exons


def shrinking_spans(file: AlignmentFile, span: Span, threads: int) -> list[Span]:
    """Spans that get smaller, so that threads finish together with few seams between them."""
    left = size = file.size_of(span)
    smallest = max(_SMALLEST_SPAN[file.format], size // (48 * threads))
    shares: list[float] = []
    while True:
        piece = left if threads == 1 else max(int(left / (1.5 * threads)), smallest)
        left -= min(piece, _LARGEST_SPAN)
        if left < smallest // 2:
            return file.split(span, shares)
        shares.append(1 - left / size)


def scan_modality(work: Work, tasks: Sequence[Task], report: OnProgress) -> list[SpanTally]:
    """Scan on other threads, while this one reports the share that is done."""
    files = work.alignments.files
    queue, stop = deque(tasks), Event()
    size = sum(files[index].size_of(span) for index, spans in tasks for span in spans)
    with ThreadPoolExecutor(work.threads) as pool:
        try:
            indices = sorted({index for index, _ in tasks})
            (setups,) = results_of([pool.submit(_set_up, work, indices)], lambda: report(0))
            before = sum(file.bytes_read for file in files)

            def report_bytes() -> None:
                report(min((sum(file.bytes_read for file in files) - before) / max(size, 1), 1))

            n_workers = min(work.threads, len(tasks))
            workers = [pool.submit(_scan, work, queue, setups, stop) for _ in range(n_workers)]
            return [tally for tallies in results_of(workers, report_bytes) for tally in tallies]
        finally:
            stop.set()


def results_of(futures: list[Future[Result]], tick: Callable[[], None]) -> list[Result]:
    """Wait for all, or for the first error."""
    while True:
        done, running = wait(futures, timeout=0.25, return_when=FIRST_EXCEPTION)
        results = [future.result() for future in futures if future in done]
        if not running:
            return results
        tick()


def _scan(
    work: Work, queue: deque[Task], setups: dict[int, FileSetup], stop: Event
) -> list[SpanTally]:
    """Take tasks until none is left. Those of one file share a scanner, and so its barcodes."""
    tallies: list[SpanTally] = []
    scanner = None
    while task := next_task(queue):
        index, spans = task
        if scanner and scanner.index != index:
            tallies.append(scanner.tally())
            scanner = None
        scanner = scanner or Scanner(work, index, setups[index], stop)
        scanner.scan(spans)
    return [*tallies, scanner.tally()] if scanner else tallies


def next_task(queue: deque[Item]) -> Item | None:
    with suppress(IndexError):
        return queue.popleft()
    return None


def _set_up(work: Work, indices: list[int]) -> dict[int, FileSetup]:
    places = np.append(site_keys(work.sites), LAST_PLACE)
    return {
        index: work.alignments.setup(index, work.sites, places, _strand(work, index, places))
        for index in indices
    }


def _strand(work: Work, index: int, places: I64) -> int:
    """Which strand of its gene a read shows: that of 3' kits, unless a sample says otherwise.

    Only exons are asked, since the introns of nuclei have many reads on either strand.
    """
    if not isinstance(work.alignments.annotation, Genes):
        return SENSE
    spans = work.alignments.files[index].windows(64, 1 << 13)

    def in_exons(strand: int) -> int:
        setup = work.alignments.setup(index, work.sites, places, strand)
        scanner = Scanner(replace(work, hold_all=True), index, setup, Event())
        scanner.scan(spans)
        batches = scanner.tally().held_rows
        return sum(int(np.count_nonzero(rows[:]["marks"] & EXONIC)) for rows in batches)

    sense, antisense = in_exons(SENSE), in_exons(ANTISENSE)
    if sense + antisense < _FEWEST_FOR_STRAND or sense >= 2 * antisense:
        return SENSE
    return ANTISENSE if antisense >= 2 * sense else UNSTRANDED
