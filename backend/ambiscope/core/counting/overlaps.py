"""Peaks in which a droplet has more than two fragments at one place, as AMULET counts them.

A nucleus has two copies of a locus, so a third fragment is of soup or of a second nucleus. Each
fragment's entry holds its extent, and the sort that makes the matrix also lines them up.
"""

import numpy as np

from ambiscope.base.arrays import I32, I64, U8
from ambiscope.core.counting.rows import ENTRY_BARCODE, ENTRY_FEATURE, FEATURE_MASK
from ambiscope.core.jit import inline, lean_kernel

# An extent is a start, which wraps round every 32 kb, and a length of up to 504 bases.
_STEP, _LENGTH_BITS = 8, 6
EXTENT_MASK, _LONGEST = (1 << ENTRY_FEATURE) - 1, (1 << _LENGTH_BITS) - 1
KEY_EXTENT = 63 - ENTRY_FEATURE  # its shift in a row's key
# A repeat has this many times the usual share of third fragments, and more than chance explains.
_REPEAT_FOLD, _REPEAT_Z = 3, 4


@inline
def extent_of(start: int, end: int) -> int:
    """Rounded inwards, so that fragments which only touch never overlap."""
    first = (start + _STEP - 1) // _STEP
    return (first << _LENGTH_BITS | min(max(end // _STEP - first, 0), _LONGEST)) & EXTENT_MASK


@inline
def fragment_entry(barcode: int, peak: int, extent: int) -> int:
    return barcode << ENTRY_BARCODE | peak << ENTRY_FEATURE | extent


@lean_kernel
def add_fragments(entries: I64, lengths: I32, feature: I32, counts: I32, stacked: U8) -> None:
    """Sorted entries as rows. `stacked` is the most fragments at one place, up to 3."""
    row, previous = -1, -1
    count = most = furthest = second = 0
    for entry in entries:
        is_new = entry >> ENTRY_FEATURE != previous
        previous, kept = entry >> ENTRY_FEATURE, 1 - is_new
        row += is_new
        lengths[entry >> ENTRY_BARCODE] += is_new
        count, most, furthest, second = (
            count * kept + 1,
            most * kept,
            furthest * kept,
            second * kept,
        )
        start = (entry & EXTENT_MASK) >> _LENGTH_BITS
        end = start + (entry & _LONGEST)
        most = max(most, (end > start) * (1 + (furthest > start) + (second > start)))
        furthest, second = max(furthest, end), max(second, min(furthest, end))
        feature[row], counts[row, 0], stacked[row] = previous & FEATURE_MASK, count, most


def crowded_peaks(start: I64, feature: I32, stacked: U8) -> I32:
    """Per barcode, its peaks with three fragments at one place.

    Repeats are left out. They have more copies than the reference, so many droplets are crowded.
    """
    two = np.flatnonzero(stacked > 1)
    three = two[stacked[two] > 2]
    with_two = np.bincount(feature[two])
    with_three = np.bincount(feature[three], minlength=len(with_two))
    repeat = np.zeros(len(with_two), np.bool_)
    for _ in range(2):  # the second time, without the repeats' part in what is usual
        most = _REPEAT_FOLD * with_two * (with_three @ ~repeat) / (with_two @ ~repeat + 1)
        repeat = with_three > most + _REPEAT_Z * np.sqrt(most + 1)
    return np.diff(np.searchsorted(three[~repeat[feature[three]]], start)).astype(np.int32)
