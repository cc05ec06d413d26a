"""A run's singlets and empty droplets, as the checks see them."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64, I32, I64, Array, Bool
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.run_folder import Run
from ambiscope.base.settings import Reads
from ambiscope.base.user_files.barcodes import as_bytes
from ambiscope.core.model.params import FEW
from ambiscope.core.sparse import CountMatrix

NO_ESTIMATES = f"Fewer than {FEW} singlets have an estimate of the ambient fraction."


@dataclass(frozen=True)
class Cells:
    counts: Counts
    capture: I32  # per barcode
    empty: Bool  # per barcode
    rows: I64  # of the singlets
    donor: Array  # per singlet: a name, or "" in a run without donors
    soup_share: F64  # per singlet: its donor's, in its capture
    rho: dict[Modality, F64]  # per singlet, in the modalities that have estimates
    reads: dict[Modality, Reads]  # the molecules whose share `rho` is

    @classmethod
    def of(cls, run: Run, counts: Counts, capture: I32) -> Self:
        table, fitted = run.droplets, run.summary.fitted.modalities
        rows, singlet = rows_of(counts, table["barcode"].to_numpy()), table["call"] == "singlet"
        empty = np.ones(len(capture), np.bool_)
        for m, fit in fitted.items():
            if (total := counts.modalities[m].total) is not None and fit.min_molecules:
                empty &= total < fit.min_molecules
        empty[rows] = table["call"] == "empty"
        empty &= run.summary.fitted.soup_from == "empty droplets"
        rho = {m: table[f"rho_{m}"][singlet].to_numpy() for m in fitted}
        origins = list(table.loc[singlet, ["capture", "donor"]].fillna("").itertuples(False, None))
        of_run = zip(run.donors["donor"], run.donors["soup_share"], strict=True)
        shares = {("", donor): share for donor, share in of_run}
        for part in run.summary.captures:
            shares |= {(part.name, each.donor): each.soup_share for each in part.donors}
        return cls(
            counts,
            capture,
            empty,
            rows[singlet],
            np.array([donor for _, donor in origins], object),
            np.nan_to_num([shares.get(origin, 0.0) for origin in origins]),
            {m: values for m, values in rho.items() if np.isfinite(values).sum() >= FEW},
            {m: fit.reads for m, fit in fitted.items()},
        )

    def only(self, kept: Bool, counts: Counts) -> Self:
        """Among the kept barcodes, whose `counts` those are."""
        own = kept[self.rows]
        rows, rho = (np.cumsum(kept) - 1)[self.rows[own]], {m: r[own] for m, r in self.rho.items()}
        of_singlets = rows, self.donor[own], self.soup_share[own], rho
        return type(self)(counts, self.capture[kept], self.empty[kept], *of_singlets, self.reads)

    def column(self, table: Mapping[str, Array], name: str) -> F64:
        """Of another fit's droplets, for our singlets. NaN where they are no singlets there."""
        values = np.full(len(self.capture), np.nan)
        if name in table:
            singlet = table["call"] == "singlet"
            values[rows_of(self.counts, table["barcode"][singlet])] = table[name][singlet]
        return values[self.rows]

    def matrix(self, m: Modality) -> CountMatrix:
        features = self.counts.modalities[m].features
        assert features is not None
        return CountMatrix.of(features)

    def molecules(self, m: Modality, *chosen: Bool) -> F64:
        """[set, barcode]: the molecules in all features, and in each chosen set of them."""
        matrix, rows = self.matrix(m), np.arange(len(self.capture))
        sets = np.ones(matrix.n_features), *chosen
        return np.array([matrix.row_sums(rows, weights) for weights in sets])

    def in_soup(self, molecules: F64) -> F64:
        """Per singlet: their sum over its capture's empty droplets, or with none, its cells."""
        rows = np.flatnonzero(self.empty) if self.empty.any() else self.rows
        sums = np.bincount(self.capture[rows], molecules[rows], self.capture.max() + 1)
        return np.asarray(sums[self.capture[self.rows]], np.float64)


def rows_of(counts: Counts, barcodes: Array) -> I64:
    names = as_bytes(barcodes.tolist())
    rows = np.searchsorted(counts.barcodes, names)
    if (np.append(counts.barcodes, b"")[rows] != names).any():
        cause = "The run's counts lack some of the barcodes in its droplets.tsv."
        raise InputError("not_a_run", None, cause, "Use the folder as Ambiscope wrote it.")
    return rows
