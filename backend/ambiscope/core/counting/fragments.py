"""A fragments file as ATAC counts: peaks, totals and quality, but no alleles."""

from collections import deque
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import islice
from pathlib import Path
from threading import Event

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import Array
from ambiscope.base.counts import Counts, FeatureCounts, ModalityCounts
from ambiscope.base.counts_file import no_molecules, no_sites, select_barcodes
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import Inputs
from ambiscope.core.counting.alignments import lanes_of, track_of_regions
from ambiscope.core.counting.arrange import arrange_features
from ambiscope.core.counting.chromatin import tss_track
from ambiscope.core.counting.combine import renumber_batch
from ambiscope.core.counting.count import SCAN_SHARE
from ambiscope.core.counting.fragment_scanner import FragmentScanner, Tracks
from ambiscope.core.counting.molecules import ATAC_SUMS
from ambiscope.core.counting.names import is_printable, sorted_names, text_of
from ambiscope.core.counting.overlaps import crowded_peaks
from ambiscope.core.counting.rows import MITOCHONDRIAL
from ambiscope.core.counting.scan import next_task, results_of
from ambiscope.core.counting.scan_state import CONTIG_PLACES
from ambiscope.core.counting.tally import tallies_of
from ambiscope.core.counting.work import Buffers, OnProgress
from ambiscope.core.inputs.annotations.intervals import Intervals, read_bed, read_gtf
from ambiscope.core.inputs.contigs import is_mitochondrial, plain_name
from ambiscope.core.inputs.fragments.file import FragmentsFile, Span, not_fragments
from ambiscope.core.threads import map_threads

STAGE = "Counting ATAC fragments"
_SPAN_BYTES = 4 << 20
_WINDOWS, _WINDOW_BYTES = 48, 1 << 17
_SAMPLED_CHUNKS = 48  # of a file that cannot be split


class _Annotation:
    """The regions that fragments are looked up in, and which of their contigs is which."""

    def __init__(self, inputs: Inputs) -> None:
        self.peaks = read_bed(inputs.peaks) if inputs.peaks else None
        excluded = read_bed(inputs.exclude) if inputs.exclude else None
        genes = read_gtf(inputs.gtf) if inputs.gtf else None
        self.tracks = Tracks(
            track_of_regions(self.peaks), track_of_regions(excluded), tss_track(genes)
        )
        self._regions: dict[str, tuple[Intervals | None, Path | None]] = {
            "features": (self.peaks, inputs.peaks),
            "excluded": (excluded, inputs.exclude),
            "tss": (genes.parts if genes else None, inputs.gtf),
        }
        self._lanes: dict[str, dict[str, int]] = {}
        for kind, (regions, _) in self._regions.items():
            exact = {name: i << 33 for i, name in enumerate(regions.contigs if regions else ())}
            self._lanes[kind] = {plain_name(name): lane for name, lane in exact.items()} | exact

    def place(self, contigs: Sequence[str]) -> Array:
        """A file does not list its contigs, so each is matched by its name alone until `settle`."""
        places = np.zeros(len(contigs), CONTIG_PLACES)
        for kind, lanes in self._lanes.items():
            places[kind] = [lanes.get(name, lanes.get(plain_name(name), -1)) for name in contigs]
        places["marks"] = [MITOCHONDRIAL * is_mitochondrial(name) for name in contigs]
        return places

    def settle(self, scanners: list[FragmentScanner]) -> bool:
        """Match the whole list, as a BAM's is. False if that differs, as it may for two species."""
        contigs = sorted({name for scanner in scanners for name in scanner.contigs})
        before = self.place(contigs)
        for kind, (regions, path) in self._regions.items():
            lanes = lanes_of(contigs, regions, path).clip(min=-1)
            self._lanes[kind] = dict(zip(contigs, lanes.tolist(), strict=True))
        return bool((self.place(contigs) == before).all())


def count_fragments(inputs: Inputs, threads: int, progress: Progress = silent) -> Counts:
    assert inputs.fragments is not None
    progress(STAGE, 0)
    file, annotation = FragmentsFile(inputs.fragments), _Annotation(inputs)

    def scan() -> list[FragmentScanner]:
        spans = file.spans(_SPAN_BYTES)
        return _scan(file, spans, annotation, threads, lambda d: progress(STAGE, SCAN_SHARE * d))

    scanners = scan()
    if not annotation.settle(scanners):
        scanners.clear()
        scanners = scan()
    counts = _merge(file, scanners, annotation, threads)
    progress(STAGE, 1)
    return counts


def sample_fragments(inputs: Inputs, threads: int) -> Counts:
    """Count stretches from across the file or its start, in a time that does not grow with it."""
    assert inputs.fragments is not None
    file, annotation = FragmentsFile(inputs.fragments), _Annotation(inputs)
    spans = file.windows(_WINDOWS, _WINDOW_BYTES)
    scanners = _scan(file, spans, annotation, threads, lambda _: None, _SAMPLED_CHUNKS)
    if file.is_blocked:  # a file's start alone cannot show that its contigs are not the peaks'
        annotation.settle(scanners)
    return _merge(file, scanners, annotation, threads)


def _scan(
    file: FragmentsFile,
    spans: list[Span],
    annotation: _Annotation,
    threads: int,
    report: OnProgress,
    most_chunks: int | None = None,
) -> list[FragmentScanner]:
    queue, stop = deque(span for span in spans if span[0] < span[1]), Event()
    done, shelf = dict.fromkeys(spans, 0), spill.Shelf(Buffers.in_memory)

    def work() -> FragmentScanner:
        scanner = FragmentScanner(file, annotation.tracks, annotation.place, shelf)
        while span := next_task(queue):
            with closing(file.chunks(span)) as chunks:
                for text, lines, done[span] in islice(chunks, most_chunks):
                    if stop.is_set():
                        return scanner
                    scanner.count(text, lines)
        return scanner

    with ThreadPoolExecutor(threads) as pool:
        try:
            workers = [pool.submit(work) for _ in range(min(threads, len(queue)))]
            scanners = results_of(workers, lambda: report(sum(done.values()) / file.size))
        finally:
            stop.set()
    if not (scanners := [scanner for scanner in scanners if scanner.contigs]):
        raise not_fragments(file.path, "It holds no fragments.")
    return scanners


def _merge(
    file: FragmentsFile, scanners: list[FragmentScanner], annotation: _Annotation, threads: int
) -> Counts:
    barcodes, rows_of = sorted_names([text_of(each.barcodes) for each in scanners], threads)
    if not is_printable(barcodes):
        raise not_fragments(file.path, "Its fourth column is not barcodes in plain letters.")
    totals = np.zeros((len(barcodes), ATAC_SUMS), np.int32)
    for scanner, rows in zip(scanners, rows_of, strict=True):
        totals[rows] += scanner.totals[: len(rows), :ATAC_SUMS]
    tallies = tallies_of(totals, with_tss=bool(annotation.tracks.tss.marks.any()))
    # Cell Ranger ARC leaves the mitochondria out of the file, so none there does not mean none.
    if not tallies["mitochondrial"].any():
        tallies["mitochondrial"] = None

    features = None
    if annotation.peaks:
        names = annotation.peaks.names()
        peaks = np.arange(len(names), dtype=np.int32)
        jobs = [(b, rows) for s, rows in zip(scanners, rows_of, strict=True) for b in s.entries]
        map_threads(lambda job: renumber_batch(job[0], job[1], peaks), jobs, threads)
        batches = [batch for batch, _ in jobs]
        jobs.clear()
        scanners.clear()
        shape = len(barcodes), 1
        start, feature, counts, stacked = arrange_features(batches, shape, Buffers.batch, threads)
        features = FeatureCounts(names, names, start, feature, counts)
        tallies["crowded_peaks"] = crowded_peaks(start, feature, stacked)
    atac = ModalityCounts(no_molecules(len(barcodes)), features, origin="fragments", **tallies)
    return select_barcodes(Counts(barcodes, no_sites(), {"atac": atac}), tallies["total"] > 0)
