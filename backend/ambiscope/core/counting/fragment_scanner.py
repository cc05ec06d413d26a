"""Counts the lines of a fragments file on one thread. They may come in any order."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from ambiscope.base import limits, spill
from ambiscope.base.arrays import I32, I64, U8, Array
from ambiscope.base.chromatin import END_SHIFT, START_SHIFT
from ambiscope.base.counts import OUTSIDE
from ambiscope.core.counting.chromatin import TssTrack, cut_marks, length_marks
from ambiscope.core.counting.molecules import ATAC_SUMS, add_to_totals
from ambiscope.core.counting.names import (
    Names,
    count_of,
    fingerprint,
    longest_of,
    new_names,
    number_of,
    text_of,
    with_room,
)
from ambiscope.core.counting.overlaps import extent_of, fragment_entry
from ambiscope.core.counting.prefetch import AHEAD, prefetch
from ambiscope.core.counting.rows import MAX_BARCODES, MAX_FRAGMENT, MITOCHONDRIAL
from ambiscope.core.counting.scan_state import CONTIG_PLACES
from ambiscope.core.counting.tally import new_batch, with_rows
from ambiscope.core.counting.tracks import Track, most_overlapped, seek
from ambiscope.core.counting.work import Buffers
from ambiscope.core.inputs.bam_bytes import widen
from ambiscope.core.inputs.fragments.file import FragmentsFile
from ambiscope.core.inputs.fragments.lines import BARCODE, CONTIG, END, START
from ambiscope.core.jit import lean_kernel

MAX_CONTIGS = 1_000_000


class Tracks(NamedTuple):
    peaks: Track
    excluded: Track
    tss: TssTrack


class FragmentScanner:
    """`place` gives the CONTIG_PLACES of contigs, as they are met."""

    def __init__(
        self,
        file: FragmentsFile,
        tracks: Tracks,
        place: Callable[[Sequence[str]], Array],
        shelf: spill.Shelf,
    ) -> None:
        self._path, self._tracks, self._place, self._shelf = file.path, tracks, place, shelf
        self.barcodes, self._contigs = new_names(Buffers.names), new_names(Buffers.names)
        self.contigs: list[str] = []
        self.places = np.empty(0, CONTIG_PLACES)
        self.totals = np.zeros((0, ATAC_SUMS + 1), np.int32)
        self.entries: list[spill.Items] = []
        self._room: I64 = np.empty(0, np.int64)

    def count(self, text: U8, lines: I32) -> None:
        runs = lines.compress(lines[:, CONTIG + 1] > 0, axis=0)
        self._contigs = self._number(text, runs, CONTIG, self._contigs, "contig", MAX_CONTIGS)
        self.barcodes = self._number(text, lines, BARCODE, self.barcodes, "barcode", MAX_BARCODES)
        if len(new := text_of(self._contigs)[len(self.contigs) :]):
            names = [name.decode(errors="replace") for name in new.tolist()]
            self.contigs += names
            self.places = np.append(self.places, self._place(names))
        self.totals = with_rows(self.totals, count_of(self.barcodes))
        if not self.entries or len(self.entries[-1]) + len(lines) > len(self._room):
            self.entries[-1:] = [self._shelf.put(full[:]) for full in self.entries[-1:]]
            self._room = new_batch(Buffers.batch + len(lines), np.int64)
            self.entries.append(self._room[:0])
        filled, contigs = len(self.entries[-1]), self.places.take(runs[:, CONTIG])
        filled = _count(lines, contigs, self._tracks, self.totals, self._room, filled)
        self.entries[-1] = self._room[:filled]

    def _number(
        self, text: U8, lines: I32, column: int, names: Names, what: str, most: int
    ) -> Names:
        done, keys = 0, np.empty(len(lines), np.int64)
        while (done := _number(text, lines, column, names, keys, done)) < len(lines):
            remedy = "Check that its columns are a contig, a start, an end and a cell's barcode."
            limits.within(count_of(names), most, f"{what}s", self._path, remedy)
            longest, unit = longest_of(names), f"bytes in a {what}"
            limits.within(longest, limits.BARCODE_BYTES, unit, self._path, remedy)
            names = with_room(names)
        return names


@lean_kernel
def _number(text: U8, lines: I32, column: int, names: Names, keys: I64, first: int) -> int:
    """Put each name's number in its place, until `names` is full. Gives the line reached."""
    for i in range(first, len(lines)):
        at, end = widen(lines[i, column]), widen(lines[i, column + 1])
        keys[i] = fingerprint(text, at, end, end - at)
    for i in range(first, len(lines)):
        prefetch(names.slots, keys[min(i + AHEAD, len(lines) - 1)] & (len(names.slots) - 1))
        at, end = widen(lines[i, column]), widen(lines[i, column + 1])
        number = number_of(names, keys[i], text, (at, end), (at, at))
        if number < 0:
            return i
        lines[i, column] = number
    return len(lines)


@lean_kernel
def _count(
    lines: I32, contigs: Array, tracks: Tracks, totals: I32, entries: I64, n_entries: int
) -> int:
    """`contigs` has an item for each run of lines on one contig."""
    n_runs = peak_near = excluded_near = tss_near = 0
    for i in range(len(lines)):
        prefetch(totals, widen(lines[min(i + AHEAD, len(lines) - 1), BARCODE]))
        n_runs += lines[i, CONTIG + 1] > 0
        contig, barcode = contigs[n_runs - 1], widen(lines[i, BARCODE])
        start, end = widen(lines[i, START]), widen(lines[i, END])
        # Peaks are found with the read pair's own ends, as they are from a BAM.
        left, right = start - START_SHIFT, end - END_SHIFT
        if right - left > MAX_FRAGMENT:
            continue
        lane = contig["excluded"]
        if lane >= 0:
            excluded_near = seek(tracks.excluded.ends, excluded_near, lane + left + 1)
            found = most_overlapped(tracks.excluded, excluded_near, lane + left, lane + right)
            if found != OUTSIDE:
                continue
        marks = contig["marks"]
        if not marks & MITOCHONDRIAL:
            marks |= length_marks(end - start)
            lane = contig["tss"]
            if lane >= 0:
                first, tss_near = cut_marks(tracks.tss, tss_near, lane + start)
                marks += first + cut_marks(tracks.tss, tss_near, lane + end - 1)[0]
        add_to_totals(totals, barcode, marks)
        lane = contig["features"]
        if lane >= 0:
            peak_near = seek(tracks.peaks.ends, peak_near, lane + left + 1)
            peak = widen(most_overlapped(tracks.peaks, peak_near, lane + left, lane + right))
            if peak >= 0:
                extent = 0 if marks & MITOCHONDRIAL else extent_of(start, end)
                entries[n_entries] = fragment_entry(barcode, peak, extent)
                n_entries += 1
    return n_entries
