"""What a scan leaves for the merge, and the collecting of it."""

import mmap
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from ambiscope.base import spill
from ambiscope.base.arrays import I32, I64, Array, Bytes
from ambiscope.core.counting.molecules import (
    ATAC_SUMS,
    TOTAL,
    TOTAL_CENTRE,
    TOTAL_FLANK,
    TOTAL_FREE,
    TOTAL_MITOCHONDRIAL,
    TOTAL_MONO,
    finish,
)
from ambiscope.core.counting.rows import MOLECULE
from ambiscope.core.counting.work import Work

_NOWHERE = (0, -1)


def new_batch(length: int, dtype: DTypeLike) -> Array:
    """An array whose unwritten pages cost nothing, and whose memory goes back to the system.

    malloc keeps blocks of a few megabytes when they are freed, and the model could not use them.
    """
    size = length * np.dtype(dtype).itemsize
    if size < 1 << 18:
        return np.empty(length, dtype)
    return np.frombuffer(mmap.mmap(-1, size, mmap.MAP_PRIVATE), dtype)


def with_rows(totals: I32, n_barcodes: int) -> I32:
    """The same totals, with rows for at least this many barcodes."""
    if n_barcodes <= len(totals):
        return totals
    grown = np.zeros((max(n_barcodes, 2 * len(totals)), totals.shape[1]), np.int32)
    grown[: len(totals)] = totals
    return grown


def tallies_of(totals: I32, with_tss: bool) -> dict[str, Any]:
    """The table of totals as the fields of a `ModalityCounts`."""
    columns = {"total": totals[:, TOTAL], "mitochondrial": totals[:, TOTAL_MITOCHONDRIAL]}
    if totals.shape[1] == ATAC_SUMS:
        columns["length_classes"] = totals[:, [TOTAL_FREE, TOTAL_MONO]]
    if with_tss:
        columns["tss_cuts"] = totals[:, [TOTAL_CENTRE, TOTAL_FLANK]]
    return {name: values.copy() for name, values in columns.items()}


@dataclass
class Finished:
    """Complete molecules, in batches, so that no array is copied to grow."""

    totals: I32  # [barcode, column]
    entries: list[spill.Items] = field(default_factory=list)
    molecules: list[spill.Items] = field(default_factory=list)
    calls: list[spill.Items] = field(default_factory=list)  # a batch for each batch of molecules


@dataclass
class SpanTally:
    """Some spans of one file. Barcodes and tagged genes are numbered as they were met."""

    file: int
    barcodes: Bytes
    genes: Bytes  # an id, and a name after a tab
    finished: Finished
    # Molecules that reads of other spans may join, with their votes.
    held_rows: list[spill.Items]
    held_votes: list[spill.Items]
    fates: I64  # reads, by what became of them
    contigs: I64  # those with a used read, in the numbering that all files share
    edges: I64  # [span, (its start in the file, its first read's place, its last read's)]


class Collector:
    """Finishes molecules into batches."""

    def __init__(self, work: Work) -> None:
        self._sites, self._layered, self._batch = work.sites, work.n_layers > 1, work.buffers.batch
        self._shelf = work.shelf
        self._done = Finished(np.zeros((0, work.n_sums + 1), np.int32))
        self._entries, self._calls = np.empty((2, 0), np.int64)
        self._molecules = np.empty(0, MOLECULE)
        self._sizes = np.zeros(3, np.int64)

    def add(
        self,
        rows: Array,
        votes: Array,
        n_barcodes: int,
        still_open: tuple[int, int] = _NOWHERE,
        held: tuple[int, int] = _NOWHERE,
    ) -> tuple[I64, I64]:
        """Count the complete molecules. Gives the rows that are open, and those to be held."""
        self._make_room(len(rows), len(votes), n_barcodes)
        open_rows, held_rows = np.empty((2, len(rows)), np.int64)
        n_open, n_held = finish(
            rows,
            votes,
            self._sites.ref,
            self._sites.alt,
            self._layered,
            still_open,
            held,
            self._done.totals,
            (self._entries, self._molecules, self._calls),
            self._sizes,
            open_rows,
            held_rows,
        )
        return open_rows[:n_open], held_rows[:n_held]

    def close(self, n_barcodes: int) -> Finished:
        self._make_room(0, 0, n_barcodes)
        self._store_entries(0)
        self._store_molecules(0, 0)
        self._done.totals = self._done.totals[:n_barcodes]
        return self._done

    def _make_room(self, n_rows: int, n_votes: int, n_barcodes: int) -> None:
        n_entries, n_molecules, n_calls = self._sizes.tolist()
        if n_entries + n_rows > len(self._entries):
            self._store_entries(self._batch + n_rows)
        if n_molecules + n_rows > len(self._molecules) or n_calls + n_votes > len(self._calls):
            self._store_molecules(self._batch // 4 + n_rows, self._batch // 2 + n_votes)
        self._done.totals = with_rows(self._done.totals, n_barcodes)

    def _store_entries(self, room: int) -> None:
        if self._sizes[0]:
            self._done.entries.append(self._shelf.put(self._entries[: self._sizes[0]]))
        self._entries = new_batch(room, np.int64)
        self._sizes[0] = 0

    def _store_molecules(self, room: int, call_room: int) -> None:
        if self._sizes[1]:
            self._done.molecules.append(self._shelf.put(self._molecules[: self._sizes[1]]))
            self._done.calls.append(self._shelf.put(self._calls[: self._sizes[2]]))
        self._molecules, self._calls = new_batch(room, MOLECULE), new_batch(call_room, np.int64)
        self._sizes[1:] = 0
