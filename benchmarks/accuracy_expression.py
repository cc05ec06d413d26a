"""Accuracy of the joint estimate, of matrix-only runs and of corrected counts.

Each case takes a seed and returns named figures. Keyword arguments change its scenario, which is
how the tests run the same cases on small pools.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from ambiscope.base.arrays import Array, Bool
from ambiscope.base.counts import Counts, FeatureCounts, Modality
from ambiscope.base.counts_file import select_sites
from ambiscope.base.settings import Settings
from ambiscope.core.correction.outputs import corrected_counts
from ambiscope.core.inputs.matrices import read_matrix
from ambiscope.core.model.fit import fit_model
from ambiscope.core.model.report.assemble import ModelFit
from ambiscope.core.simulation import PRESETS, Truth, score, simulate_counts

Figures = dict[str, float]
PUBLIC_DATA = Path(__file__).parents[2] / "shared" / "data"
MARKER = 4  # times a feature's share in the other cell types


@dataclass(frozen=True)
class Fit:
    """A run in memory. Tables and matrices have a row for every barcode."""

    counts: Counts
    analysis: ModelFit

    @cached_property
    def table(self) -> pd.DataFrame:
        table = pd.DataFrame(self.analysis.droplets).set_index("barcode")
        return table.reindex(self.counts.barcodes.astype(str)).fillna({"call": "empty"})

    @cached_property
    def observed(self) -> dict[Modality, sparse.csr_array]:
        return {
            m: as_sparse(self.counts.modalities[m].features)
            for m in self.analysis.estimates.features
        }

    @cached_property
    def corrected(self) -> dict[Modality, sparse.csr_array]:
        found, _ = corrected_counts(self.counts, self.analysis)
        lengths = np.zeros(len(self.counts.barcodes) + 1, np.int64)
        lengths[1 + self.counts.barcodes.searchsorted(found.barcodes)] = np.diff(found.matrix.start)
        shape = (len(lengths) - 1, found.matrix.n_features)
        whole = sparse.csr_array(
            (found.matrix.count, found.matrix.feature, lengths.cumsum()), shape, np.int32
        )
        ends = np.cumsum([matrix.shape[1] for matrix in self.observed.values()])
        return {
            m: whole[:, end - matrix.shape[1] : end]
            for (m, matrix), end in zip(self.observed.items(), ends, strict=True)
        }

    def alerted(self, code: str) -> float:
        return float(any(alert.code == code for alert in self.analysis.alerts))


@dataclass(frozen=True)
class Trial(Fit):
    truth: Truth

    def scores(self, chosen: Bool | None = None, against: str = "") -> Figures:
        rows = slice(None) if chosen is None else chosen
        called = {"donor": np.full(len(self.analysis.droplets["call"]), None)}
        truth = {name: column[rows] for name, column in self.truth.droplets.items()}
        return score(called | self.analysis.droplets, truth, against)

    def singlets(self, cell_type: str | None = None) -> Bool:
        true = self.truth.droplets
        chosen = (true["kind"] == "singlet") & (self.table["call"].to_numpy() != "empty")
        return chosen & (true["cell_type"] == cell_type if cell_type else True)

    def sums(self, m: Modality, chosen: Bool) -> list[Array]:
        """Per feature: the observed, the corrected and the truly own molecules."""
        matrices = self.observed[m], self.corrected[m], as_sparse(self.truth.own_counts[m])
        return [chosen.astype(np.int64) @ matrix for matrix in matrices]

    @property
    def cell_types(self) -> list[str]:
        return sorted(set(self.truth.droplets["cell_type"]) - {None})


def as_sparse(features: FeatureCounts | None) -> sparse.csr_array:
    assert features is not None
    shape = (len(features.start) - 1, len(features.ids))
    return sparse.csr_array((features.counts.sum(axis=1), features.feature, features.start), shape)


def trial(preset: str, seed: int, *, alleles: bool = True, **changes: Any) -> Trial:
    if preset == "real-cells":
        changes = {"source_matrix": PUBLIC_DATA / "pbmc4k" / "raw"} | changes
    counts, genotypes, truth = simulate_counts(
        PRESETS[preset].but(**changes), seed, own_counts=True
    )
    if not alleles:
        counts = select_sites(counts, np.zeros(len(counts.sites), np.bool_))
    return Trial(counts, fit_model(counts, genotypes if alleles else None, Settings()), truth)


def errors(found: Trial, chosen: Bool | None = None, against: str = "") -> Figures:
    """Of rho in singlets: alone, and as a multiple of the errors from alleles."""
    scores, figures = found.scores(chosen, against), {}
    for m in found.analysis.estimates.features:
        figures |= {name: scores[name] for name in (f"mae_{m}", f"bias_{m}", f"coverage_{m}")}
        for other in ("ml", "alleles"):
            if f"mae_{m}_{other}" in scores:
                figures[f"{m}_over_{other}"] = scores[f"mae_{m}"] / scores[f"mae_{m}_{other}"]
        figures[f"weight_{m}"] = found.analysis.fitted.modalities[m].feature_weight or 0.0
    return figures | {"disagree_alert": found.alerted("features_disagree")}


def closeness(found: Trial) -> Figures:
    """How much of the L1 distance to each cell type's own summed counts correction takes away.

    `gain` is that over all types, as a share of what subtracting the true amount of soup does.
    """
    figures = {}
    for m in found.analysis.estimates.features:
        sums = [found.sums(m, found.singlets(name)) for name in found.cell_types]
        closer = [1 - np.abs(new - own).sum() / np.abs(old - own).sum() for old, new, own in sums]
        figures |= {f"closer_{m}_mean": float(np.mean(closer)), f"closer_{m}_least": min(closer)}
        old, new, own = np.swapaxes(sums, 0, 1)
        ambient = np.outer((old - own).sum(axis=1), found.truth.profiles[m].soup)
        before, ours, best = (np.abs(x - own).sum() for x in (old, new, (old - ambient).clip(0)))
        figures[f"gain_{m}"] = (before - ours) / (before - best)
    return figures


def markers_kept(found: Trial, chosen: Bool) -> float:
    """The chosen singlets' corrected counts of their type's marker genes, over their own ones."""
    profiles, kept, true = found.truth.profiles["rna"].cell_types, 0, 0
    for number, profile in enumerate(profiles):
        marker = profile > MARKER * np.delete(profiles, number, axis=0).mean(axis=0)
        _, corrected, own = found.sums("rna", chosen & found.singlets(f"type{number + 1}"))
        kept, true = kept + corrected[marker].sum(), true + own[marker].sum()
    return kept / true


def joint(preset: str, seed: int, against: str = "", **changes: Any) -> Figures:
    return errors(trial(preset, seed, **changes), against=against)


def rough(seed: int, **changes: Any) -> Figures:
    found = trial("rough", seed, **changes)
    return errors(found) | closeness(found)


def no_ambient(seed: int, **changes: Any) -> Figures:
    found, figures = trial("no-ambient", seed, **changes), {}
    for m in found.analysis.estimates.features:
        observed, corrected, _ = found.sums(m, found.table["call"].to_numpy() != "empty")
        figures[f"removed_{m}"] = 1 - corrected.sum() / observed.sum()
    return figures


def matrix_only(preset: str, seed: int, **changes: Any) -> Figures:
    found = trial(preset, seed, alleles=False, **{"modalities": "rna"} | changes)
    cell = found.truth.droplets["kind"] != "empty"
    called = (found.table["call"] == "singlet").to_numpy()
    called |= (found.table["p_doublet"] > 0.1).to_numpy()  # one cell or two
    return errors(found) | {
        "cells_called": called[cell].mean(),
        "empties_called_cells": called[~cell].mean(),
        "median_width": (found.table["rho_rna_hi"] - found.table["rho_rna_lo"])[called].median(),
        "unsettled_alert": found.alerted("ambient_unsettled"),
    }


def odd_cells(preset: str, seed: int, **changes: Any) -> Figures:
    """Among the cells that a preset makes hard; in `shifted-soup`, that is all of them."""
    found = trial(preset, seed, **changes)
    chosen = {
        "cytoplasm": found.truth.droplets["cytoplasm"],
        "rare-type": found.singlets(f"type{len(found.truth.profiles['rna'].cell_types)}"),
        "one-type-soup": found.singlets("type1"),
        "shifted-soup": found.singlets(),
    }[preset]
    return errors(found, chosen) | {"markers_kept": markers_kept(found, chosen)}


def same_donor_doublets(seed: int, **changes: Any) -> Figures:
    found = trial("same-donor-doublets", seed, **changes)
    true = found.truth.droplets
    hidden = (true["kind"] == "doublet") & (true["donor"] == true["donor2"])
    return {
        f"bias_{m}": (found.table[f"rho_{m}"] - true[f"rho_{m}"])[hidden].mean()
        for m in found.analysis.estimates.features
    }


def rho_by_type(seed: int, **changes: Any) -> Figures:
    """The error of each cell type's mean rho: the largest, and the mean."""
    found, figures = trial("rho-by-type", seed, **changes), {}
    for m in found.analysis.estimates.features:
        error = found.table[f"rho_{m}"] - found.truth.droplets[f"rho_{m}"]
        by_type = np.abs([error[found.singlets(name)].mean() for name in found.cell_types])
        figures |= {f"type_error_{m}_most": by_type.max(), f"type_error_{m}_mean": by_type.mean()}
    return figures


def _public(path: Path) -> Fit:
    counts = read_matrix(path).counts
    return Fit(counts, fit_model(counts, None, Settings()))


def pbmc4k(folder: Path = PUBLIC_DATA / "pbmc4k") -> Figures:
    """Lysozyme is made by monocytes and not by lymphocytes, and the soup is full of it."""
    found = _public(folder / "raw")
    names = pd.read_csv(folder / "clusters.tsv", sep="\t", index_col="barcode")["Annotation"]
    kind = names.reindex(found.table.index.str.removesuffix("-1"))
    features = found.counts.modalities["rna"].features
    assert features is not None
    gene = [features.names.index("LYZ")]

    def removed(chosen: Array) -> float:
        before, after = (x["rna"][chosen][:, gene].sum() for x in (found.observed, found.corrected))
        return float(1 - after / before)

    singlets = found.table[found.table["call"] == "singlet"]
    return {
        "cells": int((found.table["p_empty"] < 0.1).sum()),
        "mean_rho": singlets["rho_rna"].mean(),
        "lysozyme_removed_from_lymphocytes": removed(kind.isin(["B", "T_CD4", "T_CD8"]).to_numpy()),
        "lysozyme_removed_from_monocytes": removed((kind == "MNP").to_numpy()),
    }


def hgmm100(folder: Path = PUBLIC_DATA / "hgmm100") -> Figures:
    found = _public(folder / "raw.h5")
    truth = pd.read_csv(folder / "species_truth.tsv", sep="\t", index_col="barcode")
    table, features = found.table.join(truth), found.counts.modalities["rna"].features
    assert features is not None
    human = np.array(["ENSG" in label for label in features.ids])
    cross, rest = np.zeros((2, 2))
    for species, own in (("human", human), ("mouse", ~human)):
        cells = (table["species"] == species).to_numpy(np.int64)
        sums = np.array([cells @ found.observed["rna"], cells @ found.corrected["rna"]])
        cross, rest = cross + sums[:, ~own].sum(axis=1), rest + sums[:, own].sum(axis=1)
    singlets = table[table["call"] == "singlet"]
    return {
        "cells": len(singlets),
        "known_cells_called": singlets["species"].count() / len(truth),
        "median_rho": singlets["rho_rna"].median(),
        "rank_correlation": singlets["rho_rna"].corr(singlets["implied_ambient"], "spearman"),
        "cross_species_removed": 1 - cross[1] / cross[0],
        "rest_removed": 1 - rest[1] / rest[0],
    }


CASES: dict[str, Callable[..., Figures]] = {
    "mixed": partial(joint, "mixed"),
    "rough": rough,
    "real-cells": partial(joint, "real-cells"),
    "cell-line": partial(joint, "cell-line"),
    "no-ambient": no_ambient,
    "matrix rough": partial(matrix_only, "rough"),
    "matrix cell-line": partial(matrix_only, "cell-line"),
    "matrix no-ambient": partial(no_ambient, alleles=False),
    "matrix deep-empties": partial(matrix_only, "deep-empties"),
    "cytoplasm": partial(odd_cells, "cytoplasm"),
    "shifted-soup": partial(odd_cells, "shifted-soup"),
    "rare-type": partial(odd_cells, "rare-type"),
    "one-type-soup": partial(odd_cells, "one-type-soup"),
    "same-donor-doublets": same_donor_doublets,
    "rho-by-type": rho_by_type,
    "few-cells": partial(joint, "few-cells"),
    "half-ambient": partial(joint, "half-ambient"),
    "outside-peaks": partial(joint, "outside-peaks", against="_intra"),
    "deep-empties": partial(joint, "deep-empties", modalities="rna"),
}
REAL_CASES: dict[str, Callable[[], Figures]] = {"pbmc4k": pbmc4k, "hgmm100": hgmm100}
