"""Fitting each donor's prior of genotypes to their cells.

A donor whose prior leans towards the soup looks much like one with more soup. So the donor's mean
rho is fitted beside the prior, and what stays open between the two is an error of all their cells.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, Array
from ambiscope.core.model import params
from ambiscope.core.model.genotypes.donor_reads import DonorReads, unpacked
from ambiscope.core.model.genotypes.pedigree import missing_parents
from ambiscope.core.model.genotypes.prior import FREE, GenotypePrior, as_given, pooled
from ambiscope.core.model.numerics.optimise import maximise, minimise_on_simplex

_HELD = 1e-6  # a scale that keeps a coefficient where it is
_WEIGHT_SCALES = np.full(FREE.sum(), params.SHAPE_SCALE)


@dataclass(frozen=True)
class DonorFit:
    """Per donor."""

    level: F64  # their mean rho, or NaN with no cells
    foreign: F64  # the part of it that is the other donors' soup
    level_error: F64  # the part of its standard error that comes from their prior
    wrong: F64  # the share of their given genotypes that is wrong
    unlike: F64  # that share over a stranger's, allowing for lost calls

    @classmethod
    def unknown(cls, n: int) -> "DonorFit":
        return cls(np.full(n, np.nan), np.zeros(n), np.zeros(n), np.full(n, np.nan), np.ones(n))


@dataclass(frozen=True)
class MemberCalls:
    """The members' calls at some sites, and what else is known there."""

    prior: GenotypePrior
    sites: I64
    calls: I32  # [donor, site, REF | ALT]. The last donor has all other droplets
    level: F64  # per donor: the members' mean rho
    fraction: F32  # [site, donor]
    shares: F64  # of the soup
    error: float

    def fitted(self, held: bool = False) -> tuple[GenotypePrior, DonorFit, float]:
        """Also gives how much commoner a swap of REF and ALT is than another error.

        With the levels `held`, somebody else's cells cannot pass for a donor's with more soup.
        """
        prior, fit = self.prior, DonorFit.unknown(len(self.calls))
        weights, ancestry = prior.weights.copy(), prior.ancestry.copy()
        sizes, (swaps, counted) = (
            self.calls.sum(axis=(1, 2))[:-1],
            np.zeros((2, len(self.calls) - 1)),
        )
        earlier: dict[bool, list[F64]] = {False: [], True: []}
        for i in np.argsort(-sizes, kind="stable")[: np.count_nonzero(sizes)]:
            if prior.hybrid[i]:
                weights[i], fit.level[i] = prior.usual_weights(False), self.level[i]
                continue
            reads, learned = self._reads(i, ancestry), i >= prior.n_genotyped
            # A donor with few cells is taken to be like those with more.
            usual = np.median(earlier[learned] or [np.log(prior.usual_weights(learned)[FREE])], 0)
            found, fit.level_error[i] = _fit_donor(reads, self.level[i], usual, learned or held)
            level, swap, table = unpacked(found)
            fit.wrong[i], fit.unlike[i] = (np.nan, 0) if learned else reads.discordance(table)
            # A prior that could fit the donor's kin would give those cells the donor's name.
            if fit.unlike[i] < 1 - params.KIN:
                weights[i], fit.level[i], swaps[i], counted[i] = (
                    table,
                    level,
                    np.log(swap),
                    sizes[i] * ~learned,
                )
                earlier[learned].append(found[2:])
            else:
                weights[i], fit.level[i] = prior.usual_weights(False), self.level[i]
        fit.foreign[:] = np.nan_to_num(fit.level) * (1 - self.shares)
        counted /= max(counted.sum(), 1)
        mean = float(swaps @ counted * (np.count_nonzero(counted) > 1))
        mean = max(mean - 2 * float(np.linalg.norm(counted * (swaps - mean))), 0)  # beyond chance
        return prior._replace(weights=weights, ancestry=ancestry), fit, float(np.exp(mean))

    def _reads(self, i: int, ancestry: F32) -> DonorReads:
        """For a learned donor, this fits their row of `ancestry`."""
        prior, seen = self.prior, np.flatnonzero(self.calls[i].any(axis=1))
        mine, sites, soup, share = (
            self.calls[i, seen],
            self.sites[seen],
            self._soup[seen],
            self.shares[i],
        )
        frequency = prior.frequency[sites]
        others = (soup - self.fraction[seen, i] * share).astype(np.float32)
        if i < prior.n_genotyped:
            given = prior.given[sites, i]
        else:
            rest = self._everyone[seen] - mine  # their reads must not predict themselves
            origins = np.column_stack([self._genotyped[seen], pooled(rest, frequency)])
            ancestry[i] = (
                _ancestry(origins @ self._origins.T, mine, others, share, self.level[i])
                @ self._origins
            )
            given, frequency = as_given(origins @ ancestry[i], prior.outbred), np.nan * frequency
        spread = np.sqrt(self._soup_variation * soup * (1 - soup), dtype=np.float32)
        return DonorReads(
            given, frequency, prior.outbred, mine, others, spread, float(share), self.error
        )

    @cached_property
    def _everyone(self) -> I32:
        return np.asarray(self.calls.sum(axis=0, dtype=np.int32))

    @cached_property
    def _genotyped(self) -> F32:
        return self.prior.alleles(self.sites)[0]

    @cached_property
    def _origins(self) -> F32:
        """As rows of `ancestry`: genotyped donors, the pooled reads, hybrids' missing parents."""
        parents = np.pad(missing_parents(*self.prior.alleles(self.sites)), ((0, 0), (0, 1)))
        return np.vstack([np.eye(parents.shape[1], dtype=np.float32), parents])

    @cached_property
    def _soup(self) -> F32:
        return np.asarray((self.fraction @ self.shares.astype(np.float32)).clip(0, 1))

    @cached_property
    def _soup_variation(self) -> float:
        """Donors express a gene unequally, so the soup departs from their mean, in all cells."""
        n = self.prior.n_genotyped
        calls, rho, own = self.calls[:n], np.nan_to_num(self.level[:n, None]), self.fraction.T[:n]
        total = calls.sum(axis=2)
        damped = rho / (1 + total / params.FEW)
        residual = damped * (calls[..., 1] - total * (own + rho * (self._soup - own)))
        expected = damped * total * rho * np.sqrt(self._soup * (1 - self._soup))
        between, unit = (
            np.square(x.sum(axis=0)) - np.square(x).sum(axis=0) for x in (residual, expected)
        )
        beyond_chance = between.sum() - 2 * np.linalg.norm(between)
        return float(np.clip(beyond_chance / (unit.sum() + 1e-9), 0, params.SOUP_VARIATION))


def _fit_donor(reads: DonorReads, level: float, usual: F64, held: bool) -> tuple[F64, float]:
    """The coefficients, from `level` and the `usual` log weights; and the level's open error."""
    start = np.r_[np.log(level / (1 - level)), 0, usual]
    # With no genotypes given, single cells tell soup from own alleles better than their sum does.
    free = _HELD if held else params.TILT_SCALE
    scales = np.r_[free, free, _WEIGHT_SCALES]
    # With shorter steps, the fit of inbred donors and their learned hybrid ends too low in rho.
    sites = np.ones(len(reads.calls))
    best = maximise(lambda x: reads.likelihood(start + x), sites, scales, any_gain=True)
    level = unpacked(found := start + best.coefficients)[0]
    # On the scale of rho itself, or a level near 0 would seem certain.
    gradients = np.column_stack(
        [best.gradients[:, 0] / (level * (1 - level)), best.gradients[:, 2:]]
    )
    precision = gradients.T @ gradients + np.diag(np.r_[params.USUAL_RHO, _WEIGHT_SCALES] ** -2)
    open_part = np.linalg.inv(precision)[0, 0] - 1 / precision[0, 0]
    return found, float(np.sqrt(max(open_part, 0)))


def _ancestry(origins: Array, mine: I32, others: F32, share: float, rho: float) -> F32:
    """Equation 13: the origins' shares. Without the soup, its donors would seem to be kin."""
    total, plain = mine.sum(axis=1), np.tile([0, 1], (len(mine), 1))
    origins = np.hstack([origins, plain], dtype=np.float64)  # or the noisiest would stand for those
    origins = rho * others[:, None] + (1 - rho + rho * share) * origins
    weighted = origins.T * total / (total + params.PSEUDO_COUNT)
    curvature = weighted @ origins + np.eye(len(weighted))
    shares = minimise_on_simplex(curvature, weighted @ (mine[:, 1] / total))[:-2] + 1e-9
    return np.asarray(shares / shares.sum(), np.float32)
