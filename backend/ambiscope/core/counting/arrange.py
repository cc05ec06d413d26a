"""Batches in the order of the genome become rows by barcode, a run of barcodes at a time."""

from itertools import pairwise

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import I32, I64, U8, Array, Bool, starts_of
from ambiscope.base.counts import Molecules
from ambiscope.core.counting.overlaps import add_fragments
from ambiscope.core.counting.rows import (
    CALL_ALLELE,
    CALL_SITE,
    ENTRY_BARCODE,
    ENTRY_FEATURE,
    FEATURE_MASK,
    LAYER_BITS,
    LAYER_FULL,
    MOLECULE,
)
from ambiscope.core.counting.work import Work
from ambiscope.core.jit import inline, lean_kernel
from ambiscope.core.threads import map_threads

_MOST_RUNS = 512
_CALL_BITS = 39  # what a barcode leaves of a key
_SAMPLED = 64  # of each batch's barcodes, one in this many chooses the runs


def _run_edges(samples: list[Array], size: int, threads: int) -> I64:
    """The barcodes that begin runs of about `size` items, after the first run."""
    sample = np.sort(np.concatenate([[0], *samples]))
    n_runs = min(max(len(sample) * _SAMPLED // max(size, 1), threads), _MOST_RUNS)
    return np.unique(sample[np.arange(1, n_runs) * len(sample) // n_runs])


def _cuts(ascending: Array, edges: I64) -> I64:
    return np.array([0, *np.searchsorted(ascending, edges.astype(ascending.dtype)), len(ascending)])


def _run_of(batches: list[spill.Items], cuts: I64, run: int, dtype: np.dtype) -> Array:
    """A run's items from all batches. They are joined as numbers: numpy is slow with records."""
    ends = cuts[:, run : run + 2].tolist()
    pieces = [batch[a:b].view(np.int64) for batch, (a, b) in zip(batches, ends, strict=True)]
    return np.concatenate([np.empty(0, np.int64), *pieces]).view(dtype)


def arrange_features(
    batches: list[spill.Items], shape: tuple[int, int], batch: int, threads: int
) -> tuple[I64, I32, I32, U8]:
    """The starts, features and counts of compressed sparse rows, from batches of entries.

    With one layer the entries are fragments', and the last array says how high they are stacked.
    """
    n_barcodes, n_layers = shape

    def sort_batch(batch: spill.Items) -> I64:
        (entries := batch[:]).sort()
        batch[:] = entries
        return entries[::_SAMPLED] >> ENTRY_BARCODE

    edges = _run_edges(map_threads(sort_batch, batches, threads), batch // 2, threads)
    each = map_threads(lambda batch: _cuts(batch[:], edges << ENTRY_BARCODE), batches, threads)
    cuts = np.array(each, np.int64).reshape(len(batches), len(edges) + 2)
    lengths, most = np.zeros(n_barcodes, np.int32), sum(map(len, batches))
    feature, counts = spill.room((most,), np.int32), spill.room((most, n_layers), np.int32)
    stacked = np.empty(most * (n_layers == 1), np.uint8)

    def gather(run: int) -> tuple[I64, int]:
        entries = _run_of(batches, cuts, run, np.dtype(np.int64))
        entries.sort()
        keys = entries >> ENTRY_FEATURE
        return entries, min(len(keys), 1) + int(np.count_nonzero(keys[1:] != keys[:-1]))

    def write(job: tuple[tuple[I64, int], int]) -> None:
        (entries, length), at = job
        rows = slice(at, at + length)
        new = np.empty(length, np.int32), np.empty((length, n_layers), np.int32)
        if n_layers == 1:
            add_fragments(entries, lengths, *new, stacked[rows])
        else:
            _add_entries(entries, lengths, *new)
        feature[rows], counts[rows] = new

    filled = 0
    runs = range(cuts.shape[1] - 1)
    for first in runs[:: 4 * threads]:
        wave = map_threads(gather, runs[first : first + 4 * threads], threads)
        *starts, filled = (filled + starts_of(np.array([n for _, n in wave]))).tolist()
        map_threads(write, zip(wave, starts, strict=True), threads)
    batches.clear()
    matrix = spill.finished(feature, filled), spill.finished(counts, filled)
    return starts_of(lengths), *matrix, stacked[:filled]


@lean_kernel
def _add_entries(entries: I64, lengths: I32, feature: I32, counts: I32) -> None:
    row, previous = -1, -1
    for entry in entries:
        is_new = entry >> ENTRY_FEATURE != previous
        previous = entry >> ENTRY_FEATURE
        row += is_new
        lengths[entry >> ENTRY_BARCODE] += is_new
        feature[row] = previous & FEATURE_MASK
        for layer in range(counts.shape[1]):
            count = (entry >> layer * LAYER_BITS) & LAYER_FULL
            counts[row, layer] = count + counts[row, layer] * (not is_new)


def arrange_molecules(
    work: Work, batches: list[spill.Items], calls: list[spill.Items], n_barcodes: int
) -> tuple[Molecules, Bool]:
    """The molecules, numbering only the sites that they cover, and which sites those are.

    Within a barcode they are ordered by their contents, which no way of splitting can change.
    """
    size, threads = work.buffers.batch // 8, work.threads
    covered = np.zeros(len(work.sites), np.bool_)

    def sort_batch(i: int) -> I64:
        molecules, packed = batches[i][:], calls[i][:]
        covered[packed >> CALL_SITE] = True
        keys = molecules["barcode"].astype(np.int64) << 32 | np.arange(len(molecules))
        keys.sort()
        batches[i][:], calls[i][:] = _reordered(molecules, packed, keys & 0xFFFFFFFF)
        return keys[::_SAMPLED] >> 32

    def cut(batch: spill.Items) -> tuple[I64, I64]:
        molecules = batch[:]
        found = _cuts(molecules["barcode"], edges)
        return found, starts_of(molecules["n_calls"])[found]

    edges = _run_edges(map_threads(sort_batch, range(len(batches)), threads), size, threads)
    both = np.array(map_threads(cut, batches, threads), np.int64)
    cuts, call_cuts = both.reshape(len(batches), 2, len(edges) + 2).swapaxes(0, 1)
    ends, call_ends = cuts.sum(axis=0), call_cuts.sum(axis=0)
    new_site = np.cumsum(covered, dtype=np.int32) - 1
    lengths = np.zeros(n_barcodes, np.int32)
    feature, layer = (spill.room((ends[-1],), dtype) for dtype in (np.int32, np.uint8))
    call_start = spill.room((ends[-1] + 1,), np.int64)
    call_start[:1] = np.zeros(1, np.int64)
    site, allele, quality = (spill.room((call_ends[-1],), dtype) for dtype in ("i4", "u1", "u1"))
    places = [slice(*pair) for pair in pairwise(ends)]
    call_places = [slice(*pair) for pair in pairwise(call_ends)]

    def write(run: int) -> None:
        molecules = _run_of(batches, cuts, run, MOLECULE)
        packed = _run_of(calls, call_cuts, run, np.dtype(np.int64))
        starts = starts_of(molecules["n_calls"])
        keys = molecules["barcode"].astype(np.int64) << _CALL_BITS | packed[starts[:-1]]
        order = np.argsort(keys)
        _order_ties(keys, order, molecules, starts, packed, lengths)
        molecules, packed = _reordered(molecules, packed, order)
        rows, items = places[run], call_places[run]
        feature[rows], layer[rows] = molecules["feature"], molecules["layer"]
        call_start[rows.start + 1 : rows.stop + 1] = items.start + np.cumsum(molecules["n_calls"])
        site[items] = new_site[packed >> CALL_SITE]
        allele[items], quality[items] = (packed >> CALL_ALLELE) & 3, packed & 255

    map_threads(write, range(len(places)), threads)
    batches.clear()
    calls.clear()
    arrays = map(spill.finished, (feature, layer, call_start, site, allele, quality))
    return Molecules(starts_of(lengths), *arrays), covered


def _reordered(molecules: Array, calls: I64, order: I64) -> tuple[Array, I64]:
    new_calls = np.empty_like(calls)
    _take_calls(starts_of(molecules["n_calls"]), calls, order, new_calls)
    return molecules.take(order), new_calls


@lean_kernel
def _take_calls(starts: I64, calls: I64, order: I64, out: I64) -> None:
    filled = 0
    for molecule in order:
        for call in range(starts[molecule], starts[molecule + 1]):
            out[filled] = calls[call]
            filled += 1


@inline
def _comes_first(molecules: Array, starts: I64, calls: I64, a: int, b: int) -> bool:
    ours, theirs = molecules[a], molecules[b]
    difference = ours["n_calls"] - theirs["n_calls"]
    call = 1
    while difference == 0 and call < ours["n_calls"]:
        difference = calls[starts[a] + call] - calls[starts[b] + call]
        call += 1
    if difference == 0:
        difference = 4 * (ours["feature"] - theirs["feature"]) + ours["layer"] - theirs["layer"]
    return bool(difference < 0)


@lean_kernel
def _order_ties(
    keys: I64, order: I64, molecules: Array, starts: I64, calls: I64, lengths: I32
) -> None:
    """Shell sort each run of equal keys by the rest of its contents, and count each barcode's."""
    first = 0
    while first < len(order):
        last = first + 1
        while last < len(order) and keys[order[last]] == keys[order[first]]:
            last += 1
        lengths[molecules[order[first]]["barcode"]] += last - first
        gap = last - first
        while gap > 1:
            gap = max(gap * 5 // 11, 1) | 1
            for i in range(first + gap, last):
                moved, at = order[i], i
                while at - gap >= first and _comes_first(
                    molecules, starts, calls, moved, order[at - gap]
                ):
                    order[at] = order[at - gap]
                    at -= gap
                order[at] = moved
        first = last
