"""What a run reports of its droplets that needs no model."""

import numpy as np

from ambiscope.base.arrays import I32, I64, Array
from ambiscope.base.chromatin import chromatin_measures
from ambiscope.base.counts import Counts
from ambiscope.base.modalities import TRAITS
from ambiscope.base.summary import BarcodeRanks
from ambiscope.core.sparse import row_totals

_PLOTTED_RANKS = 400


def measures(counts: Counts, tested: I64) -> dict[str, Array]:
    columns: dict[str, Array] = {
        "barcode": np.char.decode(counts.barcodes[tested], "utf-8", "replace")
    }
    for m, found in counts.modalities.items():
        total = np.full(len(tested), np.nan)
        if found.total is not None:
            columns[f"n_{m}"] = found.total[tested]
            total = np.where(found.total[tested] > 0, found.total[tested], np.nan)
        if found.mitochondrial is not None:
            columns[f"mito_{m}"] = found.mitochondrial[tested] / total
        if found.features is not None:
            start, counted = found.features.start, found.features.counts
            columns[f"n_{TRAITS[m].features}"] = np.diff(start)[tested]
            inside = row_totals(start, counted, found.features.as_molecules)[tested]
            columns[f"share_in_{TRAITS[m].features}"] = np.minimum(inside / total, 1)
        columns |= chromatin_measures(found, tested)
    return columns


def barcode_ranks(total: I32) -> BarcodeRanks | None:
    if not len(ordered := np.sort(total[total > 0])[::-1]):
        return None
    ranks = np.unique(np.geomspace(1, len(ordered), _PLOTTED_RANKS).round().astype(np.int64))
    return BarcodeRanks(rank=ranks.tolist(), molecules=ordered[ranks - 1].tolist())
