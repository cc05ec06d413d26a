"""One modality's raw or corrected counts, some droplets at a time."""

from collections.abc import Iterator
from typing import TYPE_CHECKING, Any

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.base.corrected import CORRECTED_H5, FEATURE_TYPES, open_corrected
from ambiscope.base.counts import Modality
from ambiscope.base.counts_file import load_counts
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.matrices import as_matrix, corrected_rows, read_corrected, rows_among

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix

BLOCK_DROPLETS = 1000


def _columns(matrix: Any, m: Modality) -> I64:
    return np.flatnonzero(matrix["features/feature_type"][:] == FEATURE_TYPES[m].encode())


def has_corrected(droplets: Droplets) -> bool:
    """The file is not opened, so that damage to it stops only what reads it."""
    return bool(droplets.features) and (droplets.run.folder / CORRECTED_H5).exists()


def corrected_modalities(droplets: Droplets) -> list[Modality]:
    if not has_corrected(droplets):
        return []
    with open_corrected(droplets.run.folder) as matrix:
        return [m for m in droplets.features if len(_columns(matrix, m))]


def count_blocks(
    droplets: Droplets, m: Modality, rows: I64, corrected: bool
) -> Iterator[tuple[I64, "csr_matrix"]]:
    """Each block's rows of the droplet table, and their counts. `rows` ascend."""
    blocks = np.split(rows, np.flatnonzero(np.diff(rows // BLOCK_DROPLETS)) + 1)
    if corrected:
        with open_corrected(droplets.run.folder) as matrix:
            own, places = _columns(matrix, m), corrected_rows(droplets, matrix["barcodes"][:])
            for block in blocks:
                counts = read_corrected(matrix, places[block])
                if len(own) < counts.shape[1]:
                    counts = counts[:, own[0] : own[-1] + 1]
                counts.eliminate_zeros()
                yield block, counts
        return
    places = rows_among(droplets.counted, droplets.barcodes)
    for block in blocks:  # mapped anew, so that the pages which were read are let go
        features = load_counts(droplets.run.folder, mapped=True).modalities[m].features
        assert features is not None
        yield block, as_matrix(features, places[block])
