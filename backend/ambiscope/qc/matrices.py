"""A run's gene and peak counts, read from disk for the droplets that are asked for."""

from typing import TYPE_CHECKING, Any

import numpy as np

from ambiscope.base.arrays import I64, Array, Bool, Bytes, starts_of, take_rows
from ambiscope.base.chunks import read_range
from ambiscope.base.counts import Counts, FeatureCounts, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.surface import Surface
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.qc.droplets import Droplets

if TYPE_CHECKING:
    from scipy.sparse import csr_matrix  # what scanpy reads

_BLOCK_ROWS = 256  # picking entries takes several times the memory of the result


def features_of(droplets: Droplets, modality: Modality) -> FeatureCounts:
    if modality not in droplets.features:
        raise InputError(
            "no_features",
            None,
            f"This run has no {TRAITS[modality].label} feature counts.",
            f"Run it again with {option('gtf')}, {option('peaks')} or {option('matrix')}.",
        )
    return droplets.features[modality]


def rows_among(barcodes: Bytes, wanted: Array, may_lack: Bool | bool = False) -> I64:
    """Where each wanted barcode is in a sorted list; -1 for those that it lacks and `may_lack`."""
    names = as_bytes(wanted)
    at = np.searchsorted(barcodes, names)
    found = np.append(barcodes, b"")[at] == names
    if len(lost := names[~(found | may_lack)]):
        raise InputError(
            "not_a_run",
            None,
            f"The run's counts lack {len(lost):,} of the barcodes in its droplets.tsv, such as "
            f"{lost[0].decode(errors='replace')}.",
            "Use the folder as Ambiscope wrote it, with its barcodes unchanged.",
        )
    return np.where(found, at, -1)


def corrected_rows(droplets: Droplets, barcodes: Bytes) -> I64:
    """Each droplet's row among the corrected counts' barcodes; -1 for one called empty."""
    return rows_among(barcodes, droplets.barcodes, may_lack=droplets.call.among(["empty"]))


def read_corrected(matrix: Any, rows: I64) -> "csr_matrix":
    """Some neighbouring rows of the open corrected.h5. Row -1 is empty."""
    from scipy import sparse

    found = rows[rows >= 0]
    first, end = (found.min(), found.max() + 1) if len(found) else (0, 0)
    start = matrix["indptr"][first : end + 1]
    arrays = (read_range(matrix[name], *start[[0, -1]].tolist()) for name in ("data", "indices"))
    own_start = np.append(start, start[-1]) - start[0]
    span = sparse.csr_matrix((*arrays, own_start), (end - first + 1, matrix["shape"][0]))
    span.check_format()
    return span[np.where(rows >= 0, rows, end) - first]


def antibodies_of(counts: Counts | None) -> FeatureCounts | None:
    antibodies = Surface.antibodies(counts) if counts else None
    return antibodies.own if antibodies else None


def corrected_antibodies(matrix: Any, counts: Counts) -> I64:
    """Their columns in the open corrected.h5, which ends with all the feature barcodes."""
    antibodies = Surface.antibodies(counts)
    assert antibodies is not None
    return np.flatnonzero(antibodies.column >= 0) + int(matrix["shape"][0]) - len(antibodies.column)


def as_matrix(features: FeatureCounts, rows: I64, layer: int | None = None) -> "csr_matrix":
    """The chosen rows by features: one layer, or the sum of all. Row -1 is empty."""
    from scipy import sparse  # slow to import

    start, feature, counts = map(np.asarray, (features.start, features.feature, features.counts))
    own_start = starts_of(np.where(rows >= 0, start[rows + 1] - start[rows], 0))
    values, columns = (np.zeros(own_start[-1], np.int32) for _ in range(2))
    for first in range(0, len(rows), _BLOCK_ROWS):
        block = rows[first : first + _BLOCK_ROWS]
        entries = take_rows(start, block)[1]
        span = slice(own_start[first], own_start[first + len(block)])
        columns[span], layers = feature.take(entries), counts.take(entries, axis=0).T
        for each in layers if layer is None else [layers[layer]]:
            values[span] += each
    matrix = sparse.csr_matrix((values, columns, own_start), (len(rows), len(features.ids)))
    matrix.eliminate_zeros()
    return matrix


def count_matrix(
    droplets: Droplets, modality: Modality, rows: I64, layer: int | None = None
) -> "csr_matrix":
    """The counts of the droplets at `rows` of the droplet table."""
    features = features_of(droplets, modality)
    return as_matrix(features, rows_among(droplets.counted, droplets.barcodes[rows]), layer)
