"""Drives the kernels over spans of one file, on one thread."""

from collections.abc import Sequence
from contextlib import closing
from threading import Event

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I64, U8, Array
from ambiscope.core.counting import names, reads
from ambiscope.core.counting.alignments import FileSetup
from ambiscope.core.counting.held import HeldRows
from ambiscope.core.counting.molecules import collapse_rows, copy_rows
from ambiscope.core.counting.rows import (
    MAX_BARCODES,
    MAX_FRAGMENT,
    MAX_GAP,
    MAX_READ_SPAN,
    ROW,
    VOTE,
)
from ambiscope.core.counting.scan_state import Lookup
from ambiscope.core.counting.tags import DIGITS_ROOM, N_SLOTS
from ambiscope.core.counting.tally import Collector, SpanTally, new_batch
from ambiscope.core.counting.tracks import LAST_PLACE
from ambiscope.core.counting.work import Work
from ambiscope.core.inputs.alignments.file import Source, Span
from ambiscope.core.inputs.annotations.intervals import MAX_FEATURES
from ambiscope.core.inputs.bam_bytes import PADDING
from ambiscope.core.inputs.bgzf import MAX_BLOCK, DamagedError

BothNames = tuple[names.Names, names.Names]  # of barcodes and of genes
MAX_GENE_BYTES = 256  # of an id and a name together
_POSITION = 0xFFFFFFFF  # the bits of a place


class StoppedError(Exception):
    """Another thread failed, or the user cancelled."""


class Scanner:
    def __init__(self, work: Work, index: int, setup: FileSetup, stop: Event) -> None:
        self.index = index
        self._work, self._file, self._stop = work, work.alignments.files[index], stop
        self._states = setup.state.copy()
        self._state = self._states[0]
        self._lookup = setup.lookup._replace(contigs=setup.lookup.contigs.copy())
        self._data = np.empty(DIGITS_ROOM + MAX_BLOCK + work.buffers.data + PADDING, np.uint8)
        self._size = DIGITS_ROOM
        self._found = np.zeros(2 * N_SLOTS, np.int64)
        self._barcodes = names.new_names(work.buffers.names)
        self._genes = names.new_names(work.buffers.names)
        self._rows, self._votes = np.empty(0, ROW), np.empty(0, VOTE)
        self._collector, self._held = Collector(work), HeldRows(work)
        self._fates = np.zeros(len(reads.FATES), np.int64)
        self._edges: list[tuple[int, int, int]] = []

    def scan(self, spans: Sequence[Span]) -> None:
        """Count ascending spans as if nothing lay between them."""
        self._state["first"], self._state["last"] = LAST_PLACE, 0
        try:
            with closing(self._file.sources(spans)) as sources:
                for source in sources:
                    self._read(source)
        except DamagedError:
            raise self._file.damaged() from None
        if self._size > DIGITS_ROOM:
            raise self._file.damaged()
        if self._state["first"] != LAST_PLACE:
            self._flush(at_end=True)
            self._edges.append((spans[0][0], self._state["first"], self._state["last"]))

    def tally(self) -> SpanTally:
        barcodes, genes = names.text_of(self._barcodes), names.text_of(self._genes)
        if not names.is_printable(barcodes):
            raise self._file.bad_barcodes()
        contigs = self._lookup.contigs
        return SpanTally(
            self.index,
            barcodes,
            genes,
            self._collector.close(len(barcodes)),
            *self._held.close(),
            self._fates,
            contigs["shared"][contigs["used"] > 0] >> 32,
            np.array(self._edges, np.int64).reshape(-1, 3),
        )

    def _read(self, source: Source) -> None:
        while size := source(self._data[self._size : -PADDING]):
            if self._stop.is_set():
                raise StoppedError
            self._size += size
            self._state["at"] = DIGITS_ROOM
            while (status := self._scan_buffer()) != reads.NEEDS_DATA:
                self._mend(status)
            rest = self._data[self._state["at"] : self._size]
            self._size = DIGITS_ROOM + len(rest)
            if self._size + MAX_BLOCK + PADDING > len(self._data):
                self._data = np.empty(2 * len(self._data), np.uint8)
            self._data[DIGITS_ROOM : self._size] = rest

    def _scan_buffer(self) -> int:
        return reads.scan_reads(*self._kernel_arguments())

    def _kernel_arguments(self) -> tuple[U8, int, Array, Lookup, I64, BothNames, Array, Array, I64]:
        return (
            self._data,
            self._size,
            self._states,
            self._lookup,
            self._found,
            (self._barcodes, self._genes),
            self._rows,
            self._votes,
            self._fates,
        )

    def _mend(self, status: int) -> None:
        """Give the kernel what it stopped for, or say why the file is refused."""
        if status == reads.ROWS_FULL:
            self._flush()
        elif status == reads.NAMES_FULL:
            remedy = "Check which tag holds the corrected cell barcode."
            self._check(self._barcodes, "barcode", MAX_BARCODES, limits.BARCODE_BYTES, remedy)
            remedy = "Give a GTF file, so that the reads' gene tags are not used."
            self._check(self._genes, "gene", MAX_FEATURES, MAX_GENE_BYTES, remedy)
            self._barcodes = names.with_room(self._barcodes)
            self._genes = names.with_room(self._genes)
        elif status == reads.UNSORTED:
            raise self._file.unsorted()
        elif status == reads.TOO_LARGE:
            raise self._file.record_too_large()
        else:
            raise self._file.damaged()

    def _check(self, table: names.Names, what: str, most: int, longest: int, remedy: str) -> None:
        limits.within(names.count_of(table), most, f"{what}s", self._file.path, remedy)
        limits.within(
            names.longest_of(table), longest, f"bytes in a {what}", self._file.path, remedy
        )

    def _flush(self, at_end: bool = False) -> None:
        """Count the molecules that no read can join any more."""
        state = self._state
        votes = self._votes[: state["n_votes"]]
        rows = collapse_rows(self._rows[: state["n_rows"]], votes)
        first, last = (
            int(self._lookup.contigs["shared"][place >> 32] + (place & _POSITION))
            for place in (state["first"], state["last"])
        )
        # Reads before the span reach no further into it than this.
        reach = MAX_READ_SPAN + MAX_GAP if state["by_umi"] else MAX_FRAGMENT
        still_open, held = self._collector.add(
            rows,
            votes,
            names.count_of(self._barcodes),
            still_open=(last, last | _POSITION),
            held=(0, LAST_PLACE) if self._work.hold_all else (first, first + reach),
        )
        if at_end:
            still_open, held = still_open[:0], np.append(held, still_open)
        self._held.add(rows, votes, held)
        self._keep(rows, votes, still_open)

    def _keep(self, rows: Array, votes: Array, kept: I64) -> None:
        """Keep only these rows. Free room grows with them, so none is looked at many times."""
        kept_votes = np.empty_like(votes)
        n_votes = copy_rows(rows, votes, kept, rows, kept_votes, 0)
        spare = max(len(kept), min(4 * len(kept), 1 << 20), n_votes // 8)
        room = self._work.buffers.rows + len(kept) + spare
        if not 3 * room // 4 <= len(self._rows) <= 2 * room or len(self._rows) == len(kept):
            self._rows = new_batch(room, ROW)
            self._rows[: len(kept)] = rows[: len(kept)]
        vote_room = len(self._rows) + 3 * n_votes + self._state["n_bases"]
        if vote_room > len(self._votes):
            self._votes = new_batch(2 * vote_room, VOTE)
        self._votes[:n_votes] = kept_votes[:n_votes]
        self._state["n_rows"], self._state["n_votes"] = len(kept), n_votes
