"""Genes, peaks and excluded regions as stretches of the genome, each with one owner."""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import I32, I64, Array
from ambiscope.base.counts import OUTSIDE, UNNAMED
from ambiscope.core.inputs.annotations.intervals import Genes, Intervals, merge_overlaps
from ambiscope.core.jit import inline

LAST_PLACE = np.iinfo(np.int64).max


class Track(NamedTuple):
    """Stretch i ends before `ends[i]`. An owner is a feature, OUTSIDE, or UNNAMED for several.

    Places are a lane shifted by 32 bits, plus a position. A contig has two lanes, for its strands.
    """

    ends: I64
    exon: I32  # a peak counts as an exon
    body: I32


def empty_track() -> Track:
    nobody = np.full(1, OUTSIDE, np.int32)
    return Track(np.full(1, LAST_PLACE), nobody, nobody)


def region_track(regions: Intervals) -> Track:
    places = _places(regions, 0)
    return _track(places, places, np.arange(len(regions.start)), np.arange(len(regions.start)))


def gene_track(genes: Genes, stranded: bool) -> Track:
    """Without strands, all genes lie in their contig's first lane."""
    lanes = genes.strand if stranded else np.zeros(len(genes.gene), np.int8)
    either = np.flatnonzero(lanes < 0)
    rows = np.append(np.arange(len(lanes)), either)
    lanes = np.append(np.maximum(lanes, 0), np.ones(len(either), np.int8))
    start, end = _places(genes.parts.take(rows), lanes)
    # A gene has a body in each lane that it lies in, such as on both X and Y.
    copies, copy = np.unique(start >> 32 << 32 | genes.gene[rows], return_inverse=True)
    gene, lane = copies & 0xFFFFFFFF, copies >> 32 << 32
    first, last = np.full(len(copies), LAST_PLACE), np.zeros(len(copies), np.int64)
    np.minimum.at(first, copy, start)
    np.maximum.at(last, copy, end)
    is_exon = genes.is_exon[rows]
    is_exon |= np.bincount(copy[is_exon], minlength=len(copies))[copy] == 0
    shift = ((copy << 32) - lane[copy])[is_exon]
    start, end = merge_overlaps(start[is_exon] + shift, end[is_exon] + shift)
    copy = start >> 32
    shift = lane[copy] - (copy << 32)
    return _track((start + shift, end + shift), (first, last), gene[copy], gene)


def _places(regions: Intervals, strand: Array | int) -> tuple[I64, I64]:
    lane = (2 * regions.contig.astype(np.int64) + strand) << 32
    return lane + regions.start, lane + regions.end


def distinct(places: I64) -> I64:
    """As `np.unique`, which hashes them first and is far slower."""
    places = np.sort(places)
    return np.asarray(places[np.append(True, places[1:] != places[:-1])[: len(places)]])


def _track(exons: tuple[I64, I64], bodies: tuple[I64, I64], exon: Array, body: Array) -> Track:
    ends = distinct(np.concatenate([*exons, *bodies, [LAST_PLACE]]))
    return Track(ends, _owners(ends, *exons, exon), _owners(ends, *bodies, body))


def _owners(ends: I64, start: I64, end: I64, feature: Array) -> I32:
    steps = np.zeros((2, len(ends) + 1), np.int64)  # in how many features there are, and their sum
    for edges, sign in ((start, 1), (end, -1)):
        stretch = np.searchsorted(ends, edges) + 1
        np.add.at(steps[0], stretch, sign)
        np.add.at(steps[1], stretch, sign * feature)
    count, total = np.cumsum(steps[:, :-1], axis=1)
    return np.where(count == 1, total, np.where(count, UNNAMED, OUTSIDE)).astype(np.int32)


@inline
def seek(places: I64, near: int, place: int) -> int:
    """The first index whose place is at least `place`. The last of `places` is LAST_PLACE."""
    if near > 0 and places[np.uint64(near - 1)] < place <= places[np.uint64(near)]:
        return near  # in a sorted file, nearly always
    low, high, step = near - 1, near, 1
    while places[high] < place:
        low, high, step = high, min(high + step, len(places) - 1), 2 * step
    while low >= 0 and places[low] >= place:
        low, high, step = max(low - step, -1), low, 2 * step
    while high - low > 1:
        middle = (low + high) >> 1
        if places[middle] < place:
            low = middle
        else:
            high = middle
    return high


@inline
def most_overlapped(track: Track, stretch: int, start: int, end: int) -> int:
    """The region that shares most with `start` to `end`; the first in a tie.

    `stretch` is the one that holds `start`.
    """
    best, most = OUTSIDE, 0
    while start < end:
        stop = min(track.ends[stretch], end)
        if track.exon[stretch] != OUTSIDE and stop - start > most:
            best, most = track.exon[stretch], stop - start
        start = stop
        stretch += 1
    return best
