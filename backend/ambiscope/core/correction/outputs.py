"""A run's corrected counts and profiles."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Self

import numpy as np
from threadpoolctl import threadpool_limits

from ambiscope.base.arrays import I64, Array
from ambiscope.base.corrected import CORRECTED_FOLDER, CORRECTED_H5
from ambiscope.base.counts import Counts, FeatureCounts, Modality
from ambiscope.base.counts_file import take_features
from ambiscope.base.profiles import Profiles, save_profiles
from ambiscope.base.progress import Progress
from ambiscope.core.correction.counts import CountMixture, correct
from ambiscope.core.correction.labelled import Labelled
from ambiscope.core.correction.origins import Origins, own_profiles
from ambiscope.core.correction.tenx import write_h5, write_mtx_folder
from ambiscope.core.model.report.assemble import ModelFit
from ambiscope.core.model.report.tables import Columns
from ambiscope.core.sparse import row_totals

CORRECTING = "Correcting counts"

_Profiles = dict[Modality, Profiles]
# Gives the column `cluster`, and the profiles of those clusters.
Clustering = Callable[[Labelled, _Profiles], tuple[Array, _Profiles]]


def corrected_counts(
    counts: Counts, fit: ModelFit, threads: int = 1
) -> tuple[Labelled, dict[Modality, Profiles]]:
    """Of the droplets that were not called empty, in the modalities that have features."""

    found = fit.estimates
    labels = {m: features for m in found.features if (features := counts.modalities[m].features)}

    def prepare(m: Modality) -> tuple[CountMixture, Profiles]:
        profiles, rho = found.features[m].profiles, found.rho[m].removable
        origins = Origins.of(profiles, rho, threads)
        given = labels[m]
        cut_sites = np.ascontiguousarray(given.counts[:, 0]) if given.cut_sites else None
        own = own_profiles(profiles, origins, rho, fit.cluster_names)
        return CountMixture(profiles, origins, rho, cut_sites), own

    with threadpool_limits(1):
        results = list(map(prepare, found.features))
    prepared = dict(zip(found.features, results, strict=True))
    droplets = np.argsort(found.droplets.tested)[fit.droplets["call"] != "empty"]
    matrix = correct([mixture for mixture, _ in results], droplets, threads)
    barcodes = counts.barcodes[found.droplets.tested[droplets]]
    return Labelled.of(matrix, barcodes, labels), {m: own for m, (_, own) in prepared.items()}


@dataclass(frozen=True)
class Correction:
    """All that is written. It does not hold the raw counts, so they can be freed first."""

    table: Labelled
    profiles: _Profiles
    removed: Columns
    unmodelled: FeatureCounts | None

    @classmethod
    def of(cls, table: Labelled, profiles: _Profiles, counts: Counts, calls: Array) -> Self:
        """`table` is of the droplets whose `calls` are not empty, in the barcodes' order."""
        rows, removed = np.searchsorted(counts.barcodes, table.barcodes), {}
        for m in profiles:
            before = _totals(counts.modalities[m].features)[rows]
            removed[f"removed_{m}"] = column = np.full(len(calls), np.nan)
            column[calls != "empty"] = 1 - table.totals(m) / np.where(before, before, np.nan)
        return cls(table, profiles, removed, take_features(counts.unmodelled, rows))

    def write(
        self, folder: Path, threads: int, progress: Progress, clustering: Clustering | None = None
    ) -> Columns:
        """Gives the droplet table's columns of the shares removed, and any new clusters."""
        columns, profiles = dict(self.removed), self.profiles
        with ThreadPoolExecutor(1) as beside:
            clustered = beside.submit(clustering, self.table, profiles) if clustering else None
            if threads == 1:
                beside.shutdown()
            self._write_counts(folder, threads, partial(progress, CORRECTING))
        if clustered:
            columns["cluster"], profiles = clustered.result()
        save_profiles(profiles, folder)
        return columns

    def _write_counts(self, folder: Path, threads: int, report: Callable[[float], None]) -> None:
        table = self.table.followed_by(self.unmodelled) if self.unmodelled else self.table
        write_mtx_folder(folder / CORRECTED_FOLDER, table, threads, lambda x: report(0.2 + 0.6 * x))
        write_h5(folder / CORRECTED_H5, table, threads, lambda x: report(0.8 + 0.2 * x))
        report(1)


def _totals(features: FeatureCounts | None) -> I64:
    assert features is not None
    return row_totals(features.start, features.counts)
