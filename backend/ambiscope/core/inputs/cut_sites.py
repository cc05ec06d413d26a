"""Peak matrices that count Tn5 cut sites, two to a fragment, as Cell Ranger ARC's and ATAC's do."""

from dataclasses import replace

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import I32
from ambiscope.base.counts import ModalityCounts
from ambiscope.core.sparse import row_totals

_FEWEST_PAIRS = 20


def are_cut_sites(counts: I32) -> bool:
    """No file says so, but twos stand out among the ones and threes.

    Among independent fragments, at any mix of depths, twos squared are at most 1.5 ones x threes.
    """
    tally = np.zeros(3, np.int64)
    for block in spill.blocks(len(counts)):
        tally += [np.count_nonzero(counts[block] == n) for n in (1, 2, 3)]
    ones, twos, threes = tally.tolist()
    return twos >= max(_FEWEST_PAIRS, ones / 4) and twos**2 > 4 * ones * threes


def with_unit(peaks: ModalityCounts) -> ModalityCounts:
    """The same counts, marked if they are cut sites. Totals made of them become fragments."""
    features = peaks.features
    if features is None or features.cut_sites or not are_cut_sites(features.counts):
        return peaks
    features = replace(features, cut_sites=True)
    if peaks.origin not in ("matrix", "cellsnp"):
        return replace(peaks, features=features)
    total = row_totals(features.start, features.counts, features.as_molecules).astype(np.int32)
    mitochondrial = peaks.mitochondrial
    if mitochondrial is not None:
        mitochondrial = features.as_molecules(mitochondrial)
    return replace(peaks, features=features, total=total, mitochondrial=mitochondrial)
