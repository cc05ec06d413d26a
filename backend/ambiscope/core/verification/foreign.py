"""Molecules that a cell cannot have made: those of the other sex, or of the other species."""

from collections import Counter
from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import F64, Bool
from ambiscope.base.counts import FeatureCounts, Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.verification import WRONG_BY, Evidence, Outcome, Points
from ambiscope.core.model.params import FEW, PLATEAU_RISE, SIGNIFICANT_Z, SOUP_VARIATION
from ambiscope.core.sex_genes import STRAY, sex_genes
from ambiscope.core.verification.cells import NO_ESTIMATES, Cells
from ambiscope.core.verification.verdicts import Comparison, Z, fraction, not_possible

_LEAST_GENOME = 0.1  # of the features. A smaller genome is a virus's, or of spike-ins
_NOT_IN_SOUP = "The soup has none of the molecules in question."
_GROUPS = 5  # of cells by their ambient fraction, in a plot


@dataclass(frozen=True)
class Foreign:
    """One kind of molecule, in the singlets that cannot have made it."""

    name: str
    seen: F64
    if_soup: F64  # what each would have if it were all soup
    rho: F64
    soup_share: float
    soup_variance: float  # relative

    @classmethod
    def of(
        cls, name: str, cells: Cells, m: Modality, lacking: Bool, molecules: F64, total: F64
    ) -> "Foreign":
        in_soup = cells.in_soup(molecules)
        share = in_soup / np.maximum(cells.in_soup(total), 1)
        chosen = lacking & np.isfinite(cells.rho[m])
        rows, first = cells.rows[chosen], np.unique(cells.capture[cells.rows], return_index=True)[1]
        variance = 1 / (in_soup[first].sum() + 1) + SOUP_VARIATION * (not cells.empty.any())
        if_soup = share[chosen] * total[rows]
        mean_share = if_soup.sum() / max(total[rows].sum(), 1)
        return cls(name, molecules[rows], if_soup, cells.rho[m][chosen], mean_share, variance)

    @property
    def variance(self) -> float:
        """Of the molecules seen: as the cells scatter, and at least that of counting."""
        expected = self.rho * self.if_soup
        scatter = self.seen - expected * self.seen.sum() / max(expected.sum(), 1e-9)
        counting = max(scatter @ scatter, self.seen.sum() + 1)
        return float(counting + self.soup_variance * self.seen.sum() ** 2)

    def points(self) -> Points:
        groups = np.array_split(np.argsort(self.rho), np.clip(len(self.rho) // FEW, 1, _GROUPS))
        each = (self.rho * self.if_soup, self.seen, self.if_soup)
        expected, seen, whole = np.array([[v[group].sum() for group in groups] for v in each])
        ends = np.maximum(np.add(np.sqrt(seen + 0.5), [[-Z / 2], [Z / 2]]), 0) ** 2  # Poisson's
        x, y, lo, hi = np.round(np.array([expected, seen, *ends]) / whole.clip(1e-9), 5).tolist()
        return Points(name=self.name, x=x, y=y, lo=lo, hi=hi)


def _compare(kinds: list[Foreign], stray: float = 0) -> Comparison:
    """A kind that is rare in the soup counts for little, since stray reads weigh more in it."""
    weight = np.array([kind.soup_share for kind in kinds])
    sums = [(kind.rho @ kind.if_soup, kind.seen.sum(), kind.if_soup.sum()) for kind in kinds]
    expected, seen, whole = weight @ sums
    error = np.sqrt(weight**2 @ [kind.variance for kind in kinds])
    return Comparison.around(expected / whole, seen / whole, error / whole, stray)


def _outcome(evidence: Evidence, m: Modality, kinds: list[Foreign], stray: float) -> Outcome:
    """`stray` is the ambient fraction that mismapped reads alone could feign."""
    level = _compare(kinds, stray)
    counted = " ".join(
        f"Molecules of {kind.name}: {kind.seen.sum():,.0f}, where the run predicts "
        f"{kind.rho @ kind.if_soup:,.0f}."
        for kind in kinds
    )
    mismapped = min(stray, level.shown - level.predicted)
    allowed = f" Mismapped reads may explain {fraction(mismapped)} of that." * bool(mismapped > 0)
    reason = (
        f"{counted} They show a ρ of {fraction(level.shown)} ({fraction(level.lo)} to "
        f"{fraction(level.hi)}), where the run has {fraction(level.predicted)}.{allowed} "
        f"{level.conclusion}"
    )
    n_cells = sum(len(kind.rho) for kind in kinds)
    return level.outcome(evidence, m, reason, n_cells, [kind.points() for kind in kinds])


def check_sex(cells: Cells) -> list[Outcome]:
    rna = cells.counts.modalities.get("rna")
    names = rna.features.names if rna and rna.features else ()
    xist, y = (np.isin(np.arange(len(names)), places) for places in sex_genes(names))
    if not (xist.any() and y.any()):
        return [not_possible("sex", "The run has no counts of XIST and the Y chromosome's genes.")]
    if len(set(cells.donor)) < 2:
        return [not_possible("sex", "It needs a pool of donors, with both sexes among them.")]
    if "rna" not in cells.rho:
        return [not_possible("sex", NO_ESTIMATES)]
    total, of_xist, of_y = cells.molecules("rna", xist, y)
    female, male = _sexes(cells, total, of_xist, of_y)
    if not (female.any() and male.any()):
        return [not_possible("sex", "XIST and the Y genes do not show donors of both sexes.")]
    kinds = [
        Foreign.of("Y genes in female donors' cells", cells, "rna", female, of_y, total),
        Foreign.of("XIST in male donors' cells", cells, "rna", male, of_xist, total),
    ]
    if not (kinds := [kind for kind in kinds if kind.if_soup.any()]):
        return [not_possible("sex", _NOT_IN_SOUP)]
    return [_outcome("sex", "rna", kinds, PLATEAU_RISE)]


def _sexes(cells: Cells, total: F64, *kinds: F64) -> Bool:
    """[kind, singlet]: whether its donor clearly makes this kind, and not the other.

    The run's ambient fractions have no part in it, or they would choose their own evidence.
    """
    donor, depth = np.unique(cells.donor, return_inverse=True)[1], total[cells.rows]
    seen = np.array([np.bincount(donor, kind[cells.rows]) for kind in kinds])
    shares = [(cells.in_soup(kind) + 1) / (cells.in_soup(total) + 1) for kind in kinds]
    if_soup = np.array([np.bincount(donor, share * depth) for share in shares]).clip(1e-9)
    least = np.maximum(np.sqrt(seen) - SIGNIFICANT_Z / 2, 0) ** 2
    other = (seen / if_soup)[::-1]
    is_made = (least > STRAY * np.bincount(donor, depth)) & (least / if_soup > WRONG_BY * other)
    return np.asarray((is_made & (other < 1))[:, donor])


def check_species(cells: Cells) -> list[Outcome]:
    features = {m: each.features for m, each in cells.counts.modalities.items() if each.features}
    found = {m: genomes for m, each in features.items() if len(genomes := _genomes(each)) > 1}
    if not found:
        return [not_possible("species", "The run's features are not of two genomes.")]
    return [_species(cells, m, genomes) for m, genomes in found.items()]


def _species(cells: Cells, m: Modality, genomes: dict[str, Bool]) -> Outcome:
    if m not in cells.rho:
        return not_possible("species", NO_ESTIMATES, m)
    total, *each = cells.molecules(m, *genomes.values())
    members = {}
    for name, own in zip(genomes, each, strict=True):
        in_soup = cells.in_soup(own) / np.maximum(cells.in_soup(total), 1)
        is_member = own[cells.rows] > np.maximum(in_soup, 0.5) * total[cells.rows]
        if is_member.sum() >= FEW:
            members[name] = is_member
    if len(members) < 2:
        return not_possible("species", f"It needs {FEW} singlets of each of two genomes.", m)

    # Mismapped reads weigh least in the features that a species makes most of.
    abundant, whole = [], []
    for name in members:
        level = cells.matrix(m).column_sums(cells.rows[members[name]])[0] * genomes[name]
        ranked = np.sort(level)
        top = level >= ranked[np.searchsorted(ranked.cumsum(), ranked.sum() / 2)]
        others = [other for other in members if other != name]
        lacking = np.any([members[other] for other in others], axis=0)
        label = f"{name}'s top {TRAITS[m].features} in {' and '.join(others)} cells"
        _, of_top, of_all = cells.molecules(m, top, genomes[name])
        abundant.append(Foreign.of(label, cells, m, lacking, of_top, total))
        whole.append(Foreign.of(label, cells, m, lacking, of_all, total))
    if not (abundant := [kind for kind in abundant if kind.if_soup.any()]):
        return not_possible("species", _NOT_IN_SOUP, m)
    # As much as they add to all features' ambient fraction may still be in that of the top ones.
    return _outcome(
        "species", m, abundant, max(_compare(whole).shown - _compare(abundant).shown, 0)
    )


def _genomes(features: FeatureCounts) -> dict[str, Bool]:
    """By the matrix's own tag, or else by the genome in front of the names, as in mm10_Actb."""
    labels = features.tags.get("genome") or [
        name.partition("_")[0] if "_" in name else "" for name in features.names
    ]
    sizes = Counter(filter(None, labels))
    large = [name for name, size in sizes.items() if size >= _LEAST_GENOME * len(labels)]
    if sum(map(sizes.__getitem__, large)) < (1 - _LEAST_GENOME) * len(labels):
        return {}  # they are contigs, as in chr1_100_600
    return {name: np.array(labels) == name for name in large}
