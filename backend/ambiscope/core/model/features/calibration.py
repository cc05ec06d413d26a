"""What a droplet's projection says of rho, learned from the droplets themselves.

Real cells vary in ways that look like soup, so the estimate from features is rho plus an offset, a
slope and heavy-tailed noise. Outliers, such as nuclei that kept their cytoplasm, have their own.
Alleles set all of these. Each droplet's curve uses the coefficients that the other droplets give.
"""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, Array
from ambiscope.core.model import params
from ambiscope.core.model.features.projection import Projection
from ambiscope.core.model.numerics.optimise import maximise
from ambiscope.core.model.rho.grid import RHO, WIDTH
from ambiscope.core.model.rho.prior import sample

_RHO, _CELL_VARIANCE = RHO.astype(np.float32), (WIDTH**2 / 4).astype(np.float32)
_BLOCK_ROWS = 256  # whose densities stay in the processor's cache
_FAR, _TAIL = -np.log(params.LEAST_ODDS), params.NOISE_TAIL


@dataclass(frozen=True)
class FeatureModel:
    """The predictors are linear in the coefficients, and 0 for what is expected."""

    facts: F64  # [estimate | level | variance at that level | its growth with rho, droplet]
    design: F64  # [droplet, coefficient], scaled so that each coefficient is of about unit size
    predictor: F64  # [predictor, coefficient]: 1 where the coefficient belongs to it
    reliability: float  # of the alleles

    @classmethod
    def of(cls, projection: Projection, levels: F64, doublet: F64, reliability: float) -> Self:
        """Equation 27. `levels` is from `fit_levels`, and `doublet` is each droplet's chance."""
        profiles = projection.profiles
        clusters, parts = profiles.clusters, profiles.clusters.parts
        level = parts @ levels[1]
        own = 1 - level
        growth = (projection.soup_variance - projection.variance) * own
        # Types that a cluster hides are noise, which only alleles would show.
        hidden = max(profiles.dispersion - params.ONE_TYPE, 0) * (parts @ clusters.mixed)
        variance = (projection.variance + hidden * (1 - reliability)) * own**2
        facts = np.array([projection.rho(level), level, variance, growth])
        depth = np.log1p(profiles.features.depth)
        depth -= np.average(depth, weights=clusters.members + 1e-9)
        one, pair = np.ones(len(depth)), clusters.second >= 0
        unsure, doublets = parts * (levels[2] - levels[0]) / 4, [pair, doublet * ~pair]
        shown = params.TILT_SCALE * np.sqrt(reliability)  # only alleles can show these
        by_predictor = [
            [unsure.sum(axis=1), *unsure.T, projection.gap * own]
            + [2 * np.sqrt(facts[2]) * column for column in doublets],
            [shown * own],
            shown * np.array([1 - doublet, doublet]),
            [shown * one],
            [one, params.TILT_SCALE * depth, *doublets, *(params.TILT_SCALE * parts.T)],
            [shown * one],
            [one, doublets[1], *(params.TILT_SCALE * parts.T)],
        ]
        predictor = np.eye(len(by_predictor)).repeat(list(map(len, by_predictor)), axis=1)
        predictor[[1, 3]] += predictor[[0, 2]]  # an outlier has the usual offset and slope too
        return cls(facts, np.vstack(by_predictor).T, predictor, reliability)

    def densities(self, predictors: F64, rows: I64) -> tuple[Array, ...]:
        """Equation 28 as [usual | outlier, droplet, grid cell], and the terms of its gradient."""
        estimate, level, variance, growth = self.facts[:, rows]
        offset, slope, log_noise = predictors[:-1].reshape(3, 2, -1)
        free = np.exp(log_noise.clip(-_FAR, _FAR))
        free *= [(1 - params.NOISE_FLOOR) * variance, variance + params.WIDE**2]
        odds = params.OUTLIER_SHARE * np.exp(predictors[-1].clip(-_FAR, _FAR))
        shares = np.array([1 / (1 + odds), odds / (1 + odds)])
        expected = np.maximum(_lines(variance - growth * level, growth), _column(variance / 4))
        precision = 1 / (params.NOISE_FLOOR * expected + _CELL_VARIANCE + _column(free))
        residual = _lines(estimate - offset + slope * level, -1 - slope)
        tail = _TAIL / (_TAIL + np.square(residual) * precision)
        density = np.square(tail) ** ((_TAIL + 1) / 4) * np.sqrt(precision) * _column(shares)
        return density, residual, tail * precision, precision, free, shares

    def likelihood(self, coefficients: F64, rows: I64, before: F32) -> tuple[Array, Array]:
        """Per droplet, with its gradient. `before` is the posterior of rho without features."""
        predictors = self.predictor * coefficients @ self.design[rows].T
        density, residual, weight, precision, free, shares = self.densities(predictors, rows)
        density *= before
        total = density.sum(axis=(0, 2), dtype=np.float64)
        # The log density's gradient in its centre, from which the others follow.
        centre = density * weight * residual * ((_TAIL + 1) / _TAIL)
        gradients = [
            *centre.sum(axis=2),
            *(centre @ _RHO - centre.sum(axis=2) * self.facts[1, rows]),
            *(np.einsum("kng,kng->kn", centre * residual - density, precision) * free / 2),
            density[1].sum(axis=1) - total * shares[1],
        ]
        return np.log(total), (gradients / total).T @ self.predictor * self.design[rows]

    def curves(self, predictors: F64 | None = None) -> F32:
        """[droplet, grid cell]; without `predictors`, as expected before any calibration."""
        n = len(self.design)
        given = np.zeros((len(self.predictor), n)) if predictors is None else predictors
        found = np.empty((n, len(RHO)), np.float32)
        for rows in np.array_split(np.arange(n), 1 + n // _BLOCK_ROWS):
            found[rows] = np.log(np.add(*self.densities(given[:, rows], rows)[0]))
        return found

    def calibrated_curves(self, before: F32, weights: F64) -> F32:
        """From the droplets that count as `weights`, each left out of its own by a Newton step."""
        rows = sample(weights)
        likelihood = partial(self.likelihood, rows=rows, before=before[rows])
        best = maximise(likelihood, weights[rows], np.ones(self.design.shape[1]))
        coefficients = np.tile(best.coefficients, (len(before), 1))
        step = best.gradients @ best.covariance  # its own curvature goes too (Sherman-Morrison)
        coefficients[rows] -= step / (1 - (step * best.gradients).sum(axis=1, keepdims=True))
        return self.curves(self.predictor @ (coefficients * self.design).T)


def _column(values: Array) -> F32:
    return values.astype(np.float32)[..., None]


def _lines(at_zero: Array, rise: Array) -> F32:
    return _column(at_zero) + _column(rise) * _RHO
