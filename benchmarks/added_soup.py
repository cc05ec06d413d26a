"""Real cells with a known dose of their own soup, and with droplets of pure soup among them."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Self

import numpy as np
import pandas as pd
from numpy.random import Generator
from scipy import sparse

from ambiscope.base.arrays import F64, I64, Bool, Bytes
from ambiscope.base.counts import Counts
from ambiscope.base.settings import Settings
from ambiscope.core.inputs.matrices import read_matrix
from ambiscope.core.inputs.matrices.stored import StoredMatrix, as_counts
from ambiscope.core.model.fit import fit_model
from benchmarks.accuracy_expression import MARKER, PUBLIC_DATA, Figures, Fit, as_sparse

PBMC = PUBLIC_DATA / "pbmc4k" / "raw"
_CELL_FROM, _EMPTY_BELOW = 300, 100  # molecules. PBMC 4k has no barcode between the two
# From the cells' own molecules to the number that each is expected to gain.
Dose = Callable[[Generator, I64], F64]


def fixed(share: float) -> Dose:
    return lambda _, own: own * share / (1 - share)


def varying(first: float, second: float) -> Dose:
    """Shares from a Beta distribution."""
    return lambda rng, own: own * (1 / (1 - rng.beta(first, second, len(own))) - 1)


def molecules(number: int) -> Dose:
    return lambda _, own: np.full(len(own), float(number))


@dataclass(frozen=True)
class Sample:
    """A raw matrix of genes, and what has been added to it."""

    matrix: sparse.csr_array
    barcodes: Bytes
    genes: list[str]
    cell: Bool
    added: I64

    @cached_property
    def counts(self) -> Counts:
        stored = StoredMatrix(self.barcodes, self.genes, self.genes, None, self.matrix.copy())
        return as_counts(PBMC, stored).counts

    @cached_property
    def fit(self) -> Fit:
        return Fit(self.counts, fit_model(self.counts, None, Settings()))

    @property
    def cells(self) -> pd.Index:
        return pd.Index(self.barcodes[self.cell].astype(str))

    def only(self, rows: Bool) -> Self:
        barcodes, cell, added = self.barcodes[rows], self.cell[rows], self.added[rows]
        return replace(self, matrix=self.matrix[rows], barcodes=barcodes, cell=cell, added=added)

    def soup(self, rng: Generator, amounts: I64) -> sparse.csr_array:
        """A row of so many molecules of the empty droplets for each of `amounts`."""
        profile = (self.matrix.sum(axis=1) < _EMPTY_BELOW) @ self.matrix
        genes = rng.choice(len(profile), amounts.sum(), p=profile / profile.sum())
        places = np.repeat(np.arange(len(amounts)), amounts), genes
        ones = np.ones(len(genes), np.int32)
        return sparse.csr_array((ones, places), (len(amounts), len(profile)))

    def dosed(self, dose: Dose, seed: int) -> Self:
        rng = np.random.default_rng(seed)
        added = rng.poisson(dose(rng, self.matrix.sum(axis=1)) * self.cell)
        return replace(self, matrix=self.matrix + self.soup(rng, added), added=added)

    def with_debris(self, depths: I64, seed: int) -> Self:
        """Its barcodes start with SOUP."""
        return replace(
            self,
            matrix=sparse.vstack([self.matrix, self.soup(np.random.default_rng(seed), depths)]),
            barcodes=np.append(self.barcodes, [b"SOUP%d" % n for n in range(len(depths))]),
            cell=np.append(self.cell, np.zeros(len(depths), np.bool_)),
            added=np.append(self.added, depths),
        )

    def expected(self, before: pd.Series) -> pd.Series:
        """The cells' rho, if a tool's estimates `before` the dose were right."""
        share = (self.added / np.maximum(self.matrix.sum(axis=1), 1))[self.cell]
        return share + (1 - share) * before[self.cells]


@cache
def pbmc(folder: Path = PBMC) -> Sample:
    counts = read_matrix(folder).counts
    features = counts.modalities["rna"].features
    assert features is not None
    matrix = as_sparse(features).astype(np.int32)
    cell = matrix.sum(axis=1) >= _CELL_FROM
    return Sample(matrix, counts.barcodes, list(features.ids), cell, np.zeros(len(cell), np.int64))


def recovery(table: pd.DataFrame, expected: pd.Series) -> Figures:
    """`table` has a row for each barcode, with `rho_rna` and perhaps its interval."""
    table = table.loc[expected.index]
    error = table["rho_rna"] - expected
    figures = {"bias": error.mean(skipna=False), "error": error.abs().mean(skipna=False)}
    if "rho_rna_lo" in table:
        figures["coverage"] = expected.between(table["rho_rna_lo"], table["rho_rna_hi"]).mean()
        figures["width"] = (table["rho_rna_hi"] - table["rho_rna_lo"]).median()
    return figures


def correction_gain(sample: Sample, dosed: Sample, lineages: pd.Series) -> float:
    """How much closer correction brings the lineages' summed counts to the cells' own, as a share
    of what subtracting the true amount of soup does. The untouched cells' soup is as we estimate.
    """
    soup = (sample.matrix.sum(axis=1) < _EMPTY_BELOW) @ sample.matrix
    soup, rho = soup / soup.sum(), sample.fit.table["rho_rna"].fillna(0).to_numpy()
    native, distances = rho * sample.matrix.sum(axis=1), np.zeros(3)
    for name in lineages.unique():
        cells = sample.fit.table.index.isin(lineages.index[lineages == name]) * 1
        own = np.maximum(cells @ sample.matrix - cells @ native * soup, 0)
        observed, corrected = cells @ dosed.matrix, cells @ dosed.fit.corrected["rna"]
        subtracted = np.maximum(observed - cells @ (native + dosed.added) * soup, 0)
        distances += np.abs(np.array([observed, corrected, subtracted]) - own).sum(axis=1)
    return float((distances[0] - distances[1]) / (distances[0] - distances[2]))


def markers_kept(sample: Sample, dosed: Sample, cells: pd.Index) -> float:
    """The `cells`' counts of their marker genes after correction, over those before the dose."""
    chosen = sample.fit.table.index.isin(cells) * 1
    own, others = chosen @ sample.matrix, (sample.cell * (1 - chosen)) @ sample.matrix
    marker = own / own.sum() > MARKER * others / others.sum()
    return float((chosen @ dosed.fit.corrected["rna"])[marker].sum() / own[marker].sum())
