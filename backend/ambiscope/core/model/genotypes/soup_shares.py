"""Each donor's share of the soup."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I64
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.numerics.optimise import minimise_on_simplex
from ambiscope.core.model.params import (
    ALLELE_BIAS,
    LEAST_FREQUENCY,
    MOST_SITES,
    NOTABLE_RHO,
    OUTLIER_SHARE,
    SITE_CAP,
    UNGENOTYPED_SOUP,
    USUAL_RHO,
)
from ambiscope.core.model.rho.grid import level_variance


@dataclass(frozen=True)
class SoupAlleles:
    """REF and ALT calls per site in the empty droplets."""

    total: F64
    alt: F64  # corrected for base errors

    @classmethod
    def tally(cls, found: BaseCalls, error: F32) -> Self:
        total = np.bincount(found.calls["site"], minlength=found.n_sites).astype(np.float64)
        alt = np.bincount(found.calls["site"], found.calls["allele"], minlength=found.n_sites)
        seen = found.qualities.sum(axis=2)
        rate, cap = (seen * error).sum() / max(seen.sum(), 1), SITE_CAP / (SITE_CAP + total)
        return cls(cap * total, cap * (alt - rate * total) / (1 - 2 * rate))

    def weighted(self, soup: F32) -> tuple[F64, F64]:
        """Per site: the precision of the soup's ALT fraction, and that fraction times it."""
        variance = np.maximum(soup * (1 - soup), LEAST_FREQUENCY)
        return self.total / variance, self.alt / variance


# The donors' ALT fractions at some sites, the precision of the soup's, and the soup's times that.
Evidence = Sequence[tuple[F32, F64, F64]]


def _prior(centre: F64) -> tuple[F64, F64]:
    """It draws the shares towards `centre`, about as far as a flat Dirichlet would."""
    precision = np.full(len(centre), 2.0 * len(centre) ** 2)
    precision[-1] += UNGENOTYPED_SOUP**-2  # that donor is much like a mean of the others
    return np.diag(precision), precision * centre


def unnamed_as_in_cells(centre: F64) -> tuple[F32, F64, F64]:
    """Evidence that the ungenotyped donor has about their `centre`.

    Beside learned donors their alleles are the cells' mean, which would fit any soup in the cells.
    """
    precision = np.array([centre[-1] + ALLELE_BIAS]) ** -2
    return np.eye(len(centre), dtype=np.float32)[-1:], precision, precision * centre[-1]


def like_levels(foreign: F64, members: I64, before: F64) -> tuple[F32, F64, F64]:
    """Equation 57: evidence that the donors' cells hold about as much soup as each other.

    `foreign` is the part of each one's molecules that is the other donors' soup.
    """
    level = members @ (foreign / (1 - before + 1e-9)).clip(0, 1) / max(members.sum(), 1)
    spread = level_variance(level) + ALLELE_BIAS**2
    weight = level**2 * members / (members * spread + USUAL_RHO**2)
    weight /= (1 - before) ** 2 + OUTLIER_SHARE**2
    # Less what the common level, which is free, can explain.
    along = weight * foreign
    rows = np.eye(len(along)) - np.outer(foreign, along) / (along @ foreign + 1e-12)
    return rows.astype(np.float32), weight, weight * rows.sum(axis=1)


def _normal_equations(evidence: Evidence, curvature: F64, slope: F64) -> tuple[F64, F64]:
    """These, with the evidence added."""
    for fraction, weight, weighted in evidence:
        covered = np.flatnonzero(weight > 0)
        for first in range(0, len(covered), MOST_SITES):  # few enough for sums in float32
            sites = covered[first : first + MOST_SITES]
            root = np.sqrt(weight[sites]).astype(np.float32)
            block = fraction.take(sites, axis=0)
            block *= root[:, None]
            curvature = curvature + block.T @ block
            slope = slope + (weighted[sites] / root).astype(np.float32) @ block
    return curvature, slope


def fit_shares(evidence: Evidence, centre: F64) -> F64:
    """Equation 12: least squares on the simplex, which is one scoring step of the likelihood."""
    return minimise_on_simplex(*_normal_equations(evidence, *_prior(centre)))


def refit_shares(
    empties: Evidence, cells: Evidence, before: F64, members: F64, feigned: float, centre: F64
) -> tuple[F64, F64]:
    """The same with the cells' foreign alleles. `members` are the donors' shares of those cells.

    Less of a donor in the soup looks like more soup in their cells. So an error of their rho is
    one of the shares, which no number of cells averages out. Nor does it average out the share
    of their foreign alleles that open genotypes may have `feigned`.

    Also gives the precision of the shares that those alleles have whatever each donor's rho is.
    """
    n = len(centre)
    own, total = _normal_equations(cells, np.zeros((n, n)), np.zeros(n))
    alone = members / np.maximum(members, 1 - members)  # else other donors' cells show the share
    by_rho = before - np.eye(n)  # [donor, the shares that more soup in their cells would feign]
    errors = NOTABLE_RHO * (members * alone)[:, None] * by_rho
    errors = np.vstack([errors, feigned * np.eye(n)])
    damped = np.linalg.solve(np.eye(n) + own @ errors.T @ errors, np.column_stack([own, total]))
    curvature, slope = _normal_equations(empties, *_prior(centre))
    shares = minimise_on_simplex(curvature + damped[:, :n], slope + damped[:, n])
    along = by_rho @ own
    left = own - (along.T * members / ((along * by_rho).sum(axis=1) + 1e-9)) @ along
    return shares, np.linalg.solve(np.eye(n) + left * feigned**2, left)


def share_errors(fraction: F32, weight: F64, from_cells: F64 | float) -> F64:
    """The shares' standard errors, given that they add up to 1. `weight` is the empty droplets'."""
    prior = _prior(np.zeros(fraction.shape[1]))
    curvature, _ = _normal_equations([(fraction, weight, weight)], *prior)
    covariance = np.linalg.inv(curvature + from_cells)
    variance = covariance.diagonal() - covariance.sum(axis=0) ** 2 / covariance.sum()
    return np.asarray(np.sqrt(np.maximum(variance, 0)))
