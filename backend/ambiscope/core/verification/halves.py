"""Two halves: the ambient fraction from odd chromosomes, against that from even ones."""

import zlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from statistics import NormalDist

import numpy as np
from scipy.stats import binomtest, spearmanr

from ambiscope.base.arrays import F64, Bool, starts_of
from ambiscope.base.counts import UNNAMED, Counts, Modality, ModalityCounts
from ambiscope.base.progress import Progress
from ambiscope.base.verification import TOLERANCE, WRONG_BY, Outcome, Verdict
from ambiscope.core.inputs.annotations.places import feature_places
from ambiscope.core.inputs.contigs import plain_name
from ambiscope.core.model.params import FEW, INTERVAL
from ambiscope.core.model.report.tables import Columns
from ambiscope.core.verification.cells import NO_ESTIMATES, Cells
from ambiscope.core.verification.refitting import Refitter
from ambiscope.core.verification.verdicts import (
    Comparison,
    Z,
    fraction,
    judge,
    not_possible,
    some_cells,
)

# The shares of cells whose halves would differ beyond intervals that are too narrow by so much.
_TOLERATED, _WRONG = ((-1.0, 2 * NormalDist().cdf(-Z / by)) for by in (TOLERANCE, WRONG_BY))
# Halves that correlate so make a whole that is half noise: 2r / (1 + r), by Spearman and Brown.
_HALF_NOISE = 1 / 3


def check_halves(refitter: Refitter, steps: Iterator[Progress]) -> list[Outcome]:
    cells, counts = refitter.cells, refitter.cells.counts
    if not cells.rho:
        return [not_possible("halves", NO_ESTIMATES)]
    sites = _are_odd(counts.sites.contigs)[counts.sites.contig]
    split = {m: _odd_features(each, sites) for m, each in counts.modalities.items()}
    odd = {m: chosen for m, (chosen, _) in split.items()}
    tables = [
        refitter.droplets(_half(counts, odd, side), next(steps), sites == side)
        for side in (True, False)
    ]
    return [
        _outcome(cells, m, _estimates(cells, m, tables, odd[m]), split[m][1]) for m in cells.rho
    ]


def _are_odd(contigs: Sequence[str]) -> Bool:
    """A contig with no number falls on one side or the other by its name."""
    names = map(plain_name, contigs)
    numbers = (int(name) if name.isdecimal() else zlib.crc32(name.encode()) for name in names)
    return np.array([number % 2 for number in numbers], np.bool_)


def _odd_features(counts: ModalityCounts, odd_sites: Bool) -> tuple[Bool, bool]:
    """And whether chromosomes are known. Features of unknown place are dealt out in turn."""
    if counts.features is None:
        return np.zeros(0, np.bool_), True
    odd, molecules = np.arange(len(counts.features.ids)) % 2 == 0, counts.molecules
    named = molecules.feature >= 0
    odd[molecules.feature[named]] = odd_sites[molecules.site[molecules.call_start[:-1][named]]]
    places = feature_places(counts.features)
    known = places.contig >= 0
    odd[known] = _are_odd(places.contigs)[places.contig[known]]
    return odd, bool(known.any() or len(molecules.site))


def _half(counts: Counts, odd: dict[Modality, Bool], side: bool) -> Counts:
    """Totals stay, so that the same droplets are tested."""
    modalities = dict(counts.modalities)
    for m, each in counts.modalities.items():
        if features := each.features:
            chosen = odd[m] == side
            number = np.where(chosen, np.cumsum(chosen) - 1, UNNAMED).astype(np.int32)
            kept, old = chosen[features.feature], each.molecules.feature
            features = replace(
                features,
                ids=tuple(np.array(features.ids, object)[chosen]),
                names=tuple(np.array(features.names, object)[chosen]),
                tags={},
                start=starts_of(kept)[features.start],
                feature=number[features.feature[kept]],
                counts=features.counts[kept],
            )
            new = np.where(old >= 0, number[old.clip(0)], old)
            molecules = replace(each.molecules, feature=new)
            modalities[m] = replace(each, features=features, molecules=molecules)
    return replace(counts, modalities=modalities)


def _estimates(cells: Cells, m: Modality, tables: list[Columns], odd: Bool) -> F64:
    """[half, (lower end, estimate, upper end), singlet], as shares of the whole droplet."""
    ends = ("_lo", "", "_hi")
    rho = np.array([[cells.column(table, f"rho_{m}{end}") for end in ends] for table in tables])
    if len(odd) and cells.reads[m] == "intra":
        # A half that holds more of the soup than of a cell's own molecules is more ambient.
        total, *halves = cells.molecules(m, odd, ~odd)
        for estimates, half in zip(rho, halves, strict=True):
            of_soup = (cells.in_soup(half) + 1) / (cells.in_soup(total) + 2)
            estimates *= (half[cells.rows] + 1) / (total[cells.rows] + 2) / of_soup
    return rho


def _order_of_cells(odd: F64, even: F64) -> str:
    """The halves can agree on the mean, and not on which cells have more soup."""
    if not (np.ptp(odd) and np.ptp(even)):
        return ""
    r = spearmanr(odd, even).statistic
    doubt = ", so trust the mean ρ more than which cells have more" if r < _HALF_NOISE else ""
    return f" Cell by cell, their rank correlation is {r:.2f}{doubt}."


def _outcome(cells: Cells, m: Modality, estimates: F64, by_chromosome: bool) -> Outcome:
    known = np.isfinite(estimates).all(axis=(0, 1)) & np.isfinite(cells.rho[m])
    if (n := int(known.sum())) < max(FEW, np.isfinite(cells.rho[m]).sum() / 2):
        reason = f"Half of the data gives an estimate for only {n:,} of the run's singlets."
        return not_possible("halves", reason, m)
    lo, rho, hi = estimates[:, :, known].swapaxes(0, 1)
    facing = np.where(rho > rho[::-1], rho - lo, hi - rho)
    apart = int((np.abs(rho[0] - rho[1]) > np.hypot(*facing)).sum())
    spread = judge(apart / n, *binomtest(apart, n).proportion_ci(INTERVAL), _TOLERATED, _WRONG)

    # The halves' means differ by errors that a half's cells share, which no number averages out.
    means, noise = rho.mean(axis=1), np.sqrt(((hi - lo) ** 2).mean() / (4 * n))
    own = float(cells.rho[m][known].mean())
    level = Comparison(own, means.mean(), means.min() - noise, means.max() + noise)

    halves = "chromosomes" if by_chromosome else "rows of the matrix"
    reason = (
        f"Odd {halves} give a mean ρ of {fraction(means[0])} and even ones {fraction(means[1])}, "
        f"where the run has {fraction(own)}. {level.conclusion} In {apart / n:.1%} of {n:,} cells "
        f"the halves differ by more than their intervals allow; {1 - INTERVAL:.0%} would by chance."
    )
    reason += " So the intervals are too narrow." if spread == "failed" else ""
    reason += _order_of_cells(*rho)
    verdict: Verdict = level.verdict if level.verdict == spread else "inconclusive"
    outcome = level.outcome("halves", m, reason, n, [some_cells(*rho)])
    outcome.verdict = "failed" if "failed" in (level.verdict, spread) else verdict
    return outcome
