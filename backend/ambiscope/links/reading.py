"""The counts of some nuclei, feature by feature. Only the result is ever whole in memory."""

from collections.abc import Iterator

import numpy as np
from scipy.sparse import csr_array, csr_matrix

from ambiscope.base.arrays import F64, I64, starts_of
from ambiscope.base.corrected import open_corrected
from ambiscope.base.counts import Modality
from ambiscope.base.counts_file import load_counts
from ambiscope.base.modalities import TRAITS
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.matrices import as_matrix, corrected_rows, read_corrected, rows_among

_NUCLEI_AT_ONCE = 1000


class CountReader:
    def __init__(self, droplets: Droplets, m: Modality, corrected: bool) -> None:
        self._droplets, self._modality, self._corrected = droplets, m, corrected
        self._features = droplets.features[m]

    def _blocks(self, rows: I64) -> Iterator[csr_matrix]:
        """In molecules, for ascending rows of the droplet table."""
        droplets, m = self._droplets, self._modality
        for nuclei in np.array_split(rows, 1 + len(rows) // _NUCLEI_AT_ONCE):
            if self._corrected:
                with open_corrected(droplets.run.folder) as matrix:
                    kinds = matrix["features/feature_type"][:]
                    own = np.flatnonzero(kinds == TRAITS[m].feature_type.encode())
                    at = corrected_rows(droplets, matrix["barcodes"][:])[nuclei]
                    block = read_corrected(matrix, at)[:, own[0] : own[-1] + 1]
                block.eliminate_zeros()
            else:  # mapped anew, so that the pages which were read are let go
                features = load_counts(droplets.run.folder, mapped=True).modalities[m].features
                assert features is not None
                block = as_matrix(features, rows_among(droplets.counted, droplets.barcodes[nuclei]))
            block.data = self._features.as_molecules(block.data)
            yield block

    def survey(self, rows: I64) -> tuple[F64, I64]:
        """Each nucleus's depth, and the number of nuclei that have each feature."""
        depths, seen = [], np.zeros(len(self._features.ids), np.int64)
        for block in self._blocks(rows):
            depths.append(np.ravel(block.sum(axis=1)))
            seen += np.bincount(block.indices, minlength=len(seen))
        return np.concatenate(depths).astype(np.float64), seen

    def by_feature(self, rows: I64, features: I64, seen: I64) -> csr_array:
        """[feature, nucleus]. `seen` is the survey's, of the same rows."""
        start = starts_of(seen[features])
        start = start.astype(np.int32 if start[-1] < 2**31 else np.int64)
        nucleus, count = np.empty(start[-1], start.dtype), np.empty(start[-1], np.float32)
        filled, n_done = start[:-1].copy(), 0
        for block in self._blocks(rows):
            part = block.tocsc()[:, features]
            lengths = np.diff(part.indptr)
            places = np.repeat(filled - part.indptr[:-1], lengths)
            places += np.arange(len(places), dtype=places.dtype)
            nucleus[places], count[places] = part.indices + n_done, part.data
            filled += lengths
            n_done += block.shape[0]
        return csr_array((count, nucleus, start), (len(features), len(rows)))
