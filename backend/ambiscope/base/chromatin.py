"""The quality of a droplet's ATAC fragments: ArchR's TSS enrichment, Signac's nucleosome signal."""

import numpy as np

from ambiscope.base.arrays import F64, Array
from ambiscope.base.counts import ModalityCounts

# Tn5 cuts the two strands 9 bases apart. These move a read pair's ends to the middle.
START_SHIFT, END_SHIFT = 4, -5
NUCLEOSOME = 147  # bases
# In bases from a transcription start site: the centre reaches this far, and the flanks lie between.
CENTRE_REACH, FLANK_FROM, FLANK_TO = 50, 1901, 2000
_LEAST_FLANK_DENSITY = 0.1  # cuts per base, so that a shallow droplet's score is not inflated


def chromatin_measures(counts: ModalityCounts, rows: Array) -> dict[str, F64]:
    """The droplet columns that these counts can give."""
    if counts.length_classes is None:
        return {}
    free, mono = counts.length_classes[rows].T
    columns = {"nucleosome_signal": mono / np.where(free > 0, free, np.nan)}
    if counts.tss_cuts is not None:
        centre, flanks = counts.tss_cuts[rows].T
        background = np.maximum(flanks / (2 * (FLANK_TO - FLANK_FROM + 1)), _LEAST_FLANK_DENSITY)
        score = centre / (2 * CENTRE_REACH + 1) / background
        columns["tss_enrichment"] = np.where(free + mono + centre + flanks > 0, score, np.nan)
    return columns
