"""What a fragment adds to its barcode's TSS enrichment and nucleosome signal, as a row's marks."""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import I32, I64
from ambiscope.base.chromatin import CENTRE_REACH, FLANK_FROM, FLANK_TO, NUCLEOSOME
from ambiscope.core.counting.tracks import LAST_PLACE, distinct, seek
from ambiscope.core.inputs.annotations.intervals import Genes
from ambiscope.core.inputs.bam_bytes import widen
from ambiscope.core.jit import inline

# Shifts within the marks: a bit for each class of length, then two counts of cuts.
FREE, MONO, CENTRE, FLANK = 8, 9, 10, 20
CUTS_MASK = (1 << FLANK - CENTRE) - 1


class TssTrack(NamedTuple):
    """A cut in stretch i, which ends before `ends[i]`, gets `marks[i]`. Places are a `Track`'s."""

    ends: I64
    marks: I32


def start_sites(genes: Genes) -> I64:
    """The distinct 5' ends of the genes and transcripts. A gene of bare exons has one."""
    parts, minus = genes.parts, genes.strand == 1
    places = parts.contig.astype(np.int64) << 33 | np.where(minus, parts.end - 1, parts.start)
    stranded = genes.strand >= 0
    bare = np.flatnonzero(stranded & ~np.isin(genes.gene, genes.gene[~genes.is_exon]))
    bare = bare[np.argsort(np.where(minus, -places, places)[bare])]
    first_exons = bare[np.unique(genes.gene[bare], return_index=True)[1]]
    return distinct(np.append(places[stranded & ~genes.is_exon], places[first_exons]))


def tss_track(genes: Genes | None) -> TssTrack:
    """A cut counts once for each start site whose centre or flank holds it."""
    sites = start_sites(genes) if genes else np.empty(0, np.int64)
    windows = {
        CENTRE: [(-CENTRE_REACH, CENTRE_REACH + 1)],
        FLANK: [(-FLANK_TO, 1 - FLANK_FROM), (FLANK_FROM, FLANK_TO + 1)],
    }
    edges = (sites + edge for pairs in windows.values() for pair in pairs for edge in pair)
    ends = distinct(np.concatenate([*edges, [LAST_PLACE]]))
    marks, last = np.zeros(len(ends), np.int32), ends[:-1] - 1
    for shift, pairs in windows.items():
        count = sum(
            np.searchsorted(sites + start, last, "right")
            - np.searchsorted(sites + end, last, "right")
            for start, end in pairs
        )
        marks[:-1] |= np.minimum(count, CUTS_MASK // 2) << shift  # a fragment has two cuts
    return TssTrack(ends, marks)


@inline
def length_marks(length: int) -> int:
    return (length < NUCLEOSOME) << FREE | (NUCLEOSOME < length < 2 * NUCLEOSOME) << MONO


@inline
def cut_marks(track: TssTrack, near: int, place: int) -> tuple[int, int]:
    """The marks of a cut, to be added to the other cut's, and where to begin the next look-up."""
    stretch = seek(track.ends, near, place + 1)
    return widen(track.marks[stretch]), stretch
