"""A matrix with the names of its barcodes and features, as it is written."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from ambiscope.base.arrays import I64, Bytes
from ambiscope.base.corrected import FEATURE_TYPES
from ambiscope.base.counts import FEATURE_TAGS, FeatureCounts, Modality
from ambiscope.core.sparse import CountMatrix, row_totals

_BLOCK_ROWS = 2000


@dataclass(frozen=True)
class Labelled:
    matrix: CountMatrix
    barcodes: Bytes
    ids: list[str]
    names: list[str]
    types: list[str]
    tags: dict[str, list[str]] = field(default_factory=dict)
    cut_sites: bool = False  # the peaks' counts are the ends of fragments

    @classmethod
    def of(
        cls, matrix: CountMatrix, barcodes: Bytes, labels: Mapping[Modality, FeatureCounts]
    ) -> Self:
        table = cls(matrix, barcodes, [], [], [])
        for m, features in labels.items():
            table = table._named(matrix, features, [FEATURE_TYPES[m]] * len(features.ids))
        return table

    def followed_by(self, features: FeatureCounts) -> Self:
        """With unmodelled features of the same barcodes after its own."""
        old, n_features = self.matrix, len(self.ids) + len(features.ids)
        places, new = np.repeat(old.start[1:], np.diff(features.start)), features.counts[:, 0]
        feature = old.feature.astype(np.min_scalar_type(n_features), copy=False)
        dtype = np.promote_types(old.count.dtype, np.min_scalar_type(new.max(initial=0)))
        matrix = CountMatrix(
            old.start + features.start,
            np.insert(feature, places, features.feature + len(self.ids)),
            np.insert(old.count.astype(dtype, copy=False), places, new),
            n_features,
        )
        return self._named(matrix, features, list(features.tags["feature_type"]))

    def _named(self, matrix: CountMatrix, more: FeatureCounts, types: list[str]) -> Self:
        tags = {
            tag: [*self.tags.get(tag, [""] * len(self.ids)), *more.tags.get(tag, [""] * len(types))]
            for tag in FEATURE_TAGS
            if tag in self.tags or tag in more.tags
        }
        ids, names = [*self.ids, *more.ids], [*self.names, *more.names]
        cut_sites = self.cut_sites or more.cut_sites
        return type(self)(matrix, self.barcodes, ids, names, self.types + types, tags, cut_sites)

    def totals(self, m: Modality) -> I64:
        """Each barcode's counts of one modality."""
        matrix, chosen = self.matrix, np.array(self.types) == FEATURE_TYPES[m]
        totals = [np.zeros(0, np.int64)]
        for first in range(0, len(self.barcodes), _BLOCK_ROWS):
            start = matrix.start[first : first + _BLOCK_ROWS + 1]
            count = matrix.count[start[0] : start[-1]]
            if not chosen.all():
                count = count * chosen[matrix.feature[start[0] : start[-1]]]
            totals.append(row_totals(start - start[0], count))
        return np.concatenate(totals)
