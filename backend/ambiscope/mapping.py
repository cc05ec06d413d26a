"""Making a finished run's map, which needs both `core` and `qc`."""

import numpy as np
from scipy import sparse
from threadpoolctl import threadpool_limits

from ambiscope.base.arrays import F32
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.progress import Progress
from ambiscope.core.cell_types import MOST_CELLS, MOST_ENTRIES
from ambiscope.core.cell_types.communities import aligned
from ambiscope.core.cell_types.components import find_components
from ambiscope.core.cell_types.finding import evenly, telling_modality
from ambiscope.core.cell_types.layout import laid_out
from ambiscope.core.sparse import CountMatrix
from ambiscope.qc.blocks import corrected_modalities, count_blocks
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.matrices import rows_among

_STAGE = "Making the map"


def find_map(droplets: Droplets, threads: int, progress: Progress) -> F32:
    """[droplet, axis], from the corrected counts. NaN for a droplet that is empty or has none."""
    progress(_STAGE, 0)
    cells = np.flatnonzero(droplets.not_empty)
    if not len(cells) or not (modalities := corrected_modalities(droplets)):
        raise InputError(
            "no_features",
            None,
            "This run has no cells with gene or peak counts to make a map of.",
            f"Run it again with {option('gtf')}, {option('peaks')} or {option('matrix')}, "
            "or give coordinates of your own.",
        )
    counted = rows_among(droplets.counted, droplets.barcodes[cells])
    entries = {m: np.diff(droplets.features[m].start)[counted] for m in modalities}
    m = telling_modality({m: float(np.median(each)) for m, each in entries.items()})
    sample = evenly(cells, min(MOST_CELLS, MOST_ENTRIES // int(entries[m].mean() + 1)))
    with threadpool_limits(1):  # so that the map does not depend on the threads
        blocks = (block for _, block in count_blocks(droplets, m, sample, corrected=True))
        components = find_components(CountMatrix.from_scipy(sparse.vstack(list(blocks), "csr")), m)
        if components is None:
            cause = "This run has too few cells, or too few counts in them, to make a map."
            raise InputError("no_map", None, cause, "Give coordinates of your own.")
        found, placed = [], []
        for rows, block in count_blocks(droplets, m, cells, corrected=True):
            progress(_STAGE, 0.2 + 0.2 * rows[0] / len(droplets))
            counts = CountMatrix.from_scipy(block)
            filled = counts.totals > 0
            found.append(components.of(counts)[filled])
            placed.append(rows[filled])
        rows = np.concatenate(placed)
        points = aligned(np.vstack(found), [droplets.capture.code[rows]], threads)
        progress(_STAGE, 0.45)
        places = np.full((len(droplets), 2), np.nan, np.float32)
        places[rows] = laid_out(points, evenly(np.arange(len(rows)), MOST_CELLS))
    progress(_STAGE, 1)
    return places
