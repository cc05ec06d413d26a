"""The genotypes before any cell is seen: as the VCF gives them, or from whom a donor resembles."""

from typing import NamedTuple, Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, U8, Array, Bool, starts_of
from ambiscope.base.counts import CERTAIN
from ambiscope.core.model import params
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.numerics.optimise import minimise_on_simplex


class GenotypePrior(NamedTuple):
    given: U8  # [site, donor, copies], zero where unknown; for a learned donor, `with_ancestry`
    n_genotyped: int
    frequency: F32  # per site: of ALT, among people like the donors
    wrong: F64  # per donor: the chance that a given genotype is wrong

    @classmethod
    def of(cls, given: U8) -> Self:
        """With a column for the ungenotyped donor. The genotypes are nearly as given, at first."""
        fraction, n = given_alleles(given)[0], given.shape[1]
        known, copies = (~np.isnan(fraction)).sum(axis=1), np.nansum(fraction, axis=1)
        mean = (copies.sum(dtype=np.float64) + 0.5) / (known.sum() + 1)
        frequency = ((copies + mean) / (known + 1)).astype(np.float32)
        wrong = np.append(np.full(n, params.WRONG_GENOTYPES**2), 0)
        return cls(np.pad(given, ((0, 0), (0, 1), (0, 0))), n, frequency, wrong)

    def alleles(self, n: int) -> tuple[F32, F32]:
        """`given_alleles` of the first `n` donors, with Hardy and Weinberg's for unknown ones."""
        (fraction, het), f = given_alleles(self.given[:, :n]), self.frequency[:, None]
        unknown = np.isnan(fraction)
        return np.where(unknown, f, fraction), np.where(unknown, 2 * f * (1 - f), het)


def given_alleles(given: U8) -> tuple[Array, Array]:
    """[site, donor]: the ALT fraction and the chance of being heterozygous; NaN where unknown."""
    none, one, two = (given[:, :, copies].astype(np.float32) for copies in range(3))
    with np.errstate(invalid="ignore"):
        return (one / 2 + two) / (total := none + one + two), one / total


def polymorphic(given: U8) -> Bool:
    """The sites at which the donors may differ: an unknown genotype may be anything."""
    differ = np.zeros(len(given), np.bool_)
    for first in range(0, len(given), step := params.MOST_SITES):  # a cohort's would not fit
        fraction = given_alleles(given[first : first + step])[0].T.copy()
        alike = np.ptp(fraction, axis=0) <= 2 * params.LEAST_FREQUENCY
        differ[first : first + step] = ~alike & ~np.isnan(fraction).all(axis=0)
    return differ


def allele_origins(prior: GenotypePrior, found: BaseCalls) -> F32:
    """[site, origin]: the ALT fraction of each genotyped donor, of the pool, and 0 and 1."""
    (genotyped, _), (start, calls) = prior.alleles(prior.n_genotyped), found.by_site
    alt, total = (np.diff(starts_of(x)[start]) for x in (calls["allele"], calls["history"] == 0))
    alt = total * alt / np.maximum(np.diff(start), 1)  # a droplet counts once
    pooled = (alt + params.PSEUDO_COUNT * prior.frequency) / (total + params.PSEUDO_COUNT)
    # These include each droplet's own reads, so a donor who leans on them seems to be in every
    # droplet. That is harmless where all donors do, or where many droplets cover the site.
    pooled = np.where((total >= params.FEW) | (prior.n_genotyped == 0), pooled, prior.frequency)
    return np.column_stack([genotyped, pooled, 0 * pooled, 0 * pooled + 1]).astype(np.float32)


def with_ancestry(prior: GenotypePrior, origins: F32, fraction: F32, best_sites: I64) -> U8:
    """Equation 13: `prior.given`, with the learned donors' columns filled in."""
    design, given = origins[best_sites].astype(np.float64), prior.given.copy()
    curvature = design.T @ design + np.eye(design.shape[1])
    for donor in range(prior.n_genotyped, fraction.shape[1] - 1):
        shares = minimise_on_simplex(curvature, fraction[best_sites, donor] @ design)
        p = (origins @ shares.astype("f4")).clip(params.LEAST_FREQUENCY, 1 - params.LEAST_FREQUENCY)
        for copies, chance in enumerate(((1 - p) ** 2, 2 * p * (1 - p), p**2)):
            given[:, donor, copies] = np.ceil(chance * (CERTAIN - 1))
    return given
