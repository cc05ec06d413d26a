"""Peak matrices that count Tn5 cut sites, two to a fragment, as Cell Ranger ARC's and ATAC's do."""

from dataclasses import replace

import numpy as np

from ambiscope.base.arrays import I32, starts_of
from ambiscope.base.counts import ModalityCounts

_FEWEST_PAIRS = 20


def are_cut_sites(counts: I32) -> bool:
    """No file says so, but twos stand out among the ones and threes.

    Among independent fragments, at any mix of depths, twos squared are at most 1.5 ones x threes.
    """
    ones, twos, threes = (int(np.count_nonzero(counts == n)) for n in (1, 2, 3))
    return twos >= max(_FEWEST_PAIRS, ones / 4) and twos**2 > 4 * ones * threes


def with_unit(peaks: ModalityCounts) -> ModalityCounts:
    """The same counts, marked if they are cut sites. Totals made of them become fragments."""
    features = peaks.features
    if features is None or features.cut_sites or not are_cut_sites(features.counts):
        return peaks
    features = replace(features, cut_sites=True)
    if peaks.origin not in ("matrix", "cellsnp"):
        return replace(peaks, features=features)
    sums = starts_of(features.as_molecules(features.counts[:, 0]))
    total, mitochondrial = np.diff(sums[features.start]).astype(np.int32), peaks.mitochondrial
    if mitochondrial is not None:
        mitochondrial = features.as_molecules(mitochondrial)
    return replace(peaks, features=features, total=total, mitochondrial=mitochondrial)
