"""From molecules to reads, and into the genome's order by way of a scratch file."""

import os
from typing import IO

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import I64, Array, row_of_items, starts_of
from ambiscope.core.simulation.molecules import MOLECULE
from ambiscope.core.simulation.pool import ModalityPlan, Pool

# Why a read is to be dropped. An ATAC read has no UMI to go wrong, and fails the vendor's QC.
SOUND, MULTIMAPPED, SECONDARY, NO_BARCODE, NO_UMI, LOW_SUPPORT, UNMAPPED = range(7)
COPY_STREAMS = 1000  # from here on, a molecule's random streams are the keys of its reads
_JUNK_SERIALS = 1 << 23
_SECTION = 100_000


def make_reads(pool: Pool, plan: ModalityPlan, molecules: Array, rng: Generator) -> Array:
    """A row for each read of the molecules, and for junk, sorted by position."""
    scenario, mates = pool.scenario, _mates(plan)
    junk = molecules[rng.random(len(molecules)) < scenario.junk_share]
    junk["fault"] = rng.integers(MULTIMAPPED, UNMAPPED + 1, len(junk))
    junk["fault"][(junk["fault"] == LOW_SUPPORT) & (junk["feature"] < 0)] = NO_UMI
    # With a name, a UMI and ends of its own, junk that is not dropped shows in the counts.
    junk["key"] ^= 1
    junk["serial"] += _JUNK_SERIALS
    junk["start"] += mates - 1
    junk["start"][junk["fault"] == UNMAPPED] = pool.genome.starts[-1]

    copies = rng.geometric(1 / scenario.reads_per_molecule, len(molecules))
    starts = starts_of(np.append(copies, np.ones(len(junk), np.int64)) * mates)
    sources = np.concatenate([molecules.view(np.uint8), junk.view(np.uint8)]).view(MOLECULE)
    source = row_of_items(starts)
    nth = np.arange(len(source)) - starts[source]
    position = sources["start"][source]
    if mates == 2:
        position[1::2] += (sources["block"] + sources["gap"])[source[1::2]]

    order = _order(position)
    reads = sources.take(source[order])
    reads["copy"], reads["mate"] = np.divmod(nth[order].astype(np.uint16), mates)
    return reads


def _mates(plan: ModalityPlan) -> int:
    return 2 if plan.modality == "atac" else 1


def _positions(reads: Array) -> I64:
    positions: I64 = reads["start"] + reads["mate"] * (reads["block"] + reads["gap"])
    return positions


def _order(positions: I64) -> I64:
    """A stable argsort, several times faster as a plain sort of positions with their index."""
    bits = len(positions).bit_length()
    return np.sort(positions << bits | np.arange(len(positions))) & ((1 << bits) - 1)


class Spool:
    """Takes sorted batches of reads, and gives all back a section of the genome at a time."""

    def __init__(self, file: IO[bytes], pool: Pool, plan: ModalityPlan) -> None:
        self._file = file
        reads = plan.load.molecules.sum() * pool.scenario.reads_per_molecule * _mates(plan)
        self.sections = int(reads // _SECTION) + 1
        self._edges: I64 | None = None
        self._offsets: list[I64] = []  # per batch and section, in bytes

    def add(self, reads: Array) -> None:
        if not len(reads):
            return
        positions = _positions(reads)
        if self._edges is None:
            # Any batch is a fair sample of where reads pile up.
            self._edges = positions[np.arange(1, self.sections) * len(reads) // self.sections]
        cuts = np.concatenate([[0], np.searchsorted(positions, self._edges), [len(reads)]])
        self._offsets.append(self._file.tell() + cuts * MOLECULE.itemsize)
        self._file.write(reads.view(np.uint8).data)
        self._file.flush()

    def section(self, index: int) -> Array:
        spans = (offsets[index : index + 2] for offsets in self._offsets)
        pieces = (os.pread(self._file.fileno(), end - start, start) for start, end in spans)
        reads = np.frombuffer(b"".join(pieces), MOLECULE)
        return reads.take(_order(_positions(reads)))
