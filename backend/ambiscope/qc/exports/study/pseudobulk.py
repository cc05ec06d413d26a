"""Raw and corrected counts of the kept singlets, summed by donor and cluster."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from anndata.utils import make_index_unique
from scipy import sparse

from ambiscope.base.arrays import I64, Array
from ambiscope.base.counts import Modality
from ambiscope.base.hdf5 import new_hdf5
from ambiscope.base.modalities import TRAITS
from ambiscope.qc.droplets import Groups
from ambiscope.qc.exports.growing import GrowingAnnData
from ambiscope.qc.exports.study.frames import feature_table, notes
from ambiscope.qc.exports.study.source import StudySource
from ambiscope.qc.exports.writing import scratch_beside
from ambiscope.qc.study.counts import LAYERS, Block, StudyCounts
from ambiscope.qc.study.covariates import categorical, typed
from ambiscope.qc.study.reader import Study

_SAMPLES_AT_ONCE = 128


class _Samples:
    """A donor's cells of one cluster. Libraries' conditions and a donor's hashtags stay apart."""

    def __init__(self, source: StudySource, counts: StudyCounts) -> None:
        study = self.study = source.selection.study
        self.cluster = study.cluster.with_rest("unlabelled")
        if not self.cluster.names:
            self.cluster = Groups(("all cells",), np.zeros(len(study), np.int64))
        used = source.selection.kept & study.singlet & study.library.among(counts.libraries)
        self.rows = np.flatnonzero(used & (study.donor.code < len(study.donor.names)))
        self.keys = [self.cluster, study.donor, *map(study.covariate, study.known.treatments)]
        if study.sample.names:
            self.keys.append(_parts_of_donors(study))
        shape = [len(key.names) + 1 for key in self.keys]
        code = np.ravel_multi_index([key.code[self.rows] for key in self.keys], shape)
        _, first, sample = np.unique(code, return_index=True, return_inverse=True)
        self.first = self.rows[first]  # a cell of each sample
        self.of_droplet = np.full(len(study), -1)
        self.of_droplet[self.rows] = sample

    def __len__(self) -> int:
        return len(self.first)

    def table(self) -> pd.DataFrame:
        study, sample = self.study, self.of_droplet[self.rows]
        table: dict[str, Any] = {
            "donor": categorical(study.donor.take(self.first)),
            "cluster": categorical(self.cluster.take(self.first)),
            "library": categorical(self._joined(study.library.take(self.rows))),
            "identity": categorical(self._joined(study.identity.take(self.rows))),
            "n_cells": np.bincount(sample, minlength=len(self)),
        }
        if study.sample.names:  # `sample` is the name of a row here
            table["hashtag_sample"] = categorical(self._joined(study.sample.take(self.rows)))
        for m in (m for m in study.modalities if study.has_in_singlets(f"rho_{m}")):
            # By molecules, so that it is the ambient share of the sum.
            rho, weight = study.values(f"rho_{m}")[self.rows], study.values(f"n_{m}")[self.rows]
            weight = np.nan_to_num(weight, nan=1) * ~np.isnan(rho)
            total = np.bincount(sample, weight, len(self))
            mean = np.bincount(sample, weight * np.nan_to_num(rho), len(self))
            bounded = study.library.among(study.only_bounded(m, study.singlet))[self.rows]
            total[sample[bounded]] = 0  # the mean of the other cells would not be the sample's
            table[f"rho_{m}"] = (mean / np.where(total > 0, total, np.nan)).round(6)
        for name in study.covariates:
            table[name] = typed(name, self._joined(study.covariate(name, self.rows)))
        labels = zip(*(key.take(self.first).labels() for key in self.keys), strict=True)
        names = [
            "_".join(filter(None, (donor, cluster, *more))).replace(" ", "_")
            for cluster, donor, *more in labels
        ]
        return pd.DataFrame(table, make_index_unique(pd.Index(names, dtype=object, name="sample")))

    def _joined(self, groups: Groups) -> Groups:
        """Each sample's label among its cells, or its several with + between."""
        width, found = len(groups.names) + 1, defaultdict[int, list[str]](list)
        for pair in np.unique(self.of_droplet[self.rows] * width + groups.code).tolist():
            sample, code = divmod(pair, width)
            found[sample] += groups.names[code : code + 1]
        return Groups.of(np.array(["+".join(found[s]) or None for s in range(len(self))], object))


def _parts_of_donors(study: Study) -> Groups:
    """The hashtags' samples, of the donors who have several.

    A donor with one unnamed tag in each library has one sample, or its parts would pass for
    replicates.
    """
    donor, sample = study.donor, study.sample
    tagged = study.singlet & (sample.code < len(sample.names))
    columns = {"donor": donor.code, "library": study.library.code, "sample": sample.code}
    seen = pd.DataFrame({name: code[tagged] for name, code in columns.items()}).drop_duplicates()
    named = {old for r in study.records.values() for old, new in r.samples.items() if old == new}
    in_one_library = seen[seen.duplicated(["donor", "library"])]
    by_name = seen[np.isin(sample.names, list(named))[seen["sample"]]]
    by_name = by_name.drop_duplicates(["donor", "sample"])
    several = [*in_one_library["donor"], *by_name["donor"][by_name["donor"].duplicated()]]
    return Groups(
        sample.names, np.where(np.isin(donor.code, several), sample.code, len(sample.names))
    )


def pseudobulk_file(study: Study, m: Modality) -> str:
    return "pseudobulk.h5ad" if m == study.counted[0] else f"pseudobulk_{m}.h5ad"


def write_pseudobulk(source: StudySource, path: Path, m: Modality) -> None:
    counts = StudyCounts(source.selection.study, m)
    samples = _Samples(source, counts)
    with scratch_beside(path) as scratch, new_hdf5(path) as (file, check_disk):
        data = GrowingAnnData(file, check_disk, len(counts.ids), ["corrected"])
        data.annotate(samples.table(), feature_table(counts), notes(source.selection))
        for block in _sums(source, counts, samples, scratch):
            data.append({"X": block["raw"], "corrected": block["corrected"]})
        data.finish()


def _added(matrix: sparse.csr_matrix, row: I64, n_rows: int) -> Array:
    """Each row of the matrix is added to the given one of the result."""
    places = np.repeat(row.astype(np.int32), np.diff(matrix.indptr)), matrix.indices
    return np.asarray(sparse.coo_matrix((matrix.data, places), (n_rows, matrix.shape[1])).toarray())


def _sums(
    source: StudySource, counts: StudyCounts, samples: _Samples, scratch: Path
) -> Iterator[Block]:
    """All samples' sums can take gigabytes, so each library's wait on disk for the others'."""
    study, width = samples.study, len(counts.ids)
    parts: dict[int, list[tuple[str, I64]]] = defaultdict(list)
    stage = f"Summing {TRAITS[counts.modality].features} by donor"
    for number, library in enumerate(counts.libraries):
        sample = samples.of_droplet[study.rows[library]]
        own = np.unique(sample[sample >= 0])
        sums = {layer: np.zeros((len(own), width), np.int32) for layer in LAYERS}
        for rows, block in counts.blocks(library, np.flatnonzero(sample >= 0)):
            source.progress(stage, number / len(counts.libraries))
            row = np.searchsorted(own, sample[rows])
            for layer in LAYERS:
                sums[layer] += _added(block[layer], row, len(own))
        for batch in np.unique(own // _SAMPLES_AT_ONCE).tolist():
            inside = own // _SAMPLES_AT_ONCE == batch
            parts[batch].append((name := f"{number}-{batch}", own[inside] % _SAMPLES_AT_ONCE))
            for layer in LAYERS:
                matrix = sparse.csr_matrix(sums[layer][inside])
                sparse.save_npz(scratch / f"{name}-{layer}.npz", matrix, compressed=False)
    for batch in sorted(parts):
        size = min(_SAMPLES_AT_ONCE, len(samples) - batch * _SAMPLES_AT_ONCE)
        sums = {layer: np.zeros((size, width), np.int32) for layer in LAYERS}
        for name, places in parts[batch]:
            for layer in LAYERS:
                sums[layer][places] += sparse.load_npz(scratch / f"{name}-{layer}.npz").toarray()
        yield {layer: sparse.csr_matrix(sums[layer]) for layer in LAYERS}
