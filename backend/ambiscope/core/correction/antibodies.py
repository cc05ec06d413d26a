"""Taking whole ambient molecules out of the antibodies' counts."""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from ambiscope.base.arrays import starts_of
from ambiscope.base.counts import Counts
from ambiscope.base.surface import Surface
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.model.report.assemble import ModelFit
from ambiscope.core.model.report.tables import Columns
from ambiscope.core.sparse import CountMatrix


def without_antibody_soup(counts: Counts, fits: Iterable[tuple[Counts, ModelFit]]) -> Counts:
    """`fits` are of its captures. Fractions of a molecule carry over to the next droplet."""
    if not (antibodies := Surface.antibodies(counts)):
        return counts
    features = antibodies.features
    values = features.counts.copy()
    for own, fit in fits:
        found, tested = fit.estimates.antibodies, fit.estimates.droplets.tested
        if found and found.ambient is not None:
            due = np.floor(np.cumsum(found.ambient, axis=0) + 0.5)
            removed = np.minimum(np.diff(due, axis=0, prepend=0).astype(np.int32), found.counts)
            rows = np.searchsorted(counts.barcodes, own.barcodes[tested])
            entries, row, column = antibodies.entries(rows)
            values[entries, 0] -= removed[row, column]
    left = values[:, 0] > 0
    start, feature = starts_of(left)[features.start], features.feature[left]
    return replace(
        counts, unmodelled=replace(features, start=start, feature=feature, counts=values[left])
    )


def without_features(droplets: Columns) -> Labelled:
    """The table that the antibodies follow in a run with no genes or peaks."""
    barcodes = as_bytes(droplets["barcode"][droplets["call"] != "empty"].tolist())
    none = np.zeros(0, np.int32)
    matrix = CountMatrix(np.zeros(len(barcodes) + 1, np.int64), none, none, 0)
    return Labelled.of(matrix, barcodes, {})
