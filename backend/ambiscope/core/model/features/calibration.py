"""What a droplet's projection says of rho, learned from the droplets themselves.

Real cells vary in ways that look like soup, so the estimate from features is rho plus an offset, a
slope and heavy-tailed noise, or else an outlier that says nothing. Where there are alleles, they
set all of these. Each droplet's curve uses the coefficients that the other droplets give.
"""

from dataclasses import dataclass
from functools import partial
from math import gamma, pi, sqrt
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I64, Array
from ambiscope.core.model import params
from ambiscope.core.model.features.projection import Projection
from ambiscope.core.model.numerics.optimise import maximise
from ambiscope.core.model.rho.grid import RHO, WIDTH, log_student
from ambiscope.core.model.rho.prior import sample

_RHO, _CELL_VARIANCE = RHO.astype(np.float32), (WIDTH**2 / 4).astype(np.float32)
_FAR = -np.log(params.LEAST_ODDS)
_TAIL = params.NOISE_TAIL
_STUDENT_AT_0 = gamma((_TAIL + 1) / 2) / gamma(_TAIL / 2) / sqrt(_TAIL * pi)


@dataclass(frozen=True)
class FeatureModel:
    """Four predictors, each linear in the coefficients and 0 for what is expected."""

    facts: F64  # [estimate | level | variance at that level | its growth with rho, droplet]
    design: F64  # [droplet, coefficient], scaled so that each coefficient is of about unit size
    predictor: F64  # [predictor, coefficient]: 1 where the coefficient belongs to it
    level_errors: F64  # [down | up, droplet]: shared by a cluster's cells, and so in no curve
    reliability: float  # of the alleles

    @classmethod
    def of(cls, projection: Projection, levels: F64, doublet: F64, reliability: float) -> Self:
        """Equation 26. `levels` is from `fit_levels`, and `doublet` is each droplet's chance."""
        profiles = projection.profiles
        clusters, parts = profiles.clusters, profiles.clusters.parts
        lo, level, hi = levels @ parts.T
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
        by_predictor = [
            [unsure.sum(axis=1), *unsure.T, projection.gap * own]
            + [2 * np.sqrt(facts[2]) * column for column in doublets],
            params.TILT_SCALE * np.sqrt(reliability) * np.array([1 - doublet, doublet]),
            [one, params.TILT_SCALE * depth, *doublets, *(params.TILT_SCALE * parts.T)],
            [one, doublets[1], *(params.TILT_SCALE * parts.T)],
        ]
        predictor = np.eye(4).repeat([len(columns) for columns in by_predictor], axis=1)
        errors = np.array([level - lo, hi - level])
        return cls(facts, np.vstack(by_predictor).T, predictor, errors, reliability)

    def densities(self, predictors: F64, rows: I64) -> tuple[Array, ...]:
        """Equation 27 at `rows`: its usual part, its outliers', and the terms of its gradient."""
        estimate, level, variance, growth = self.facts[:, rows]
        (offset, slope), (log_noise, log_odds) = predictors[:2], predictors[2:].clip(-_FAR, _FAR)
        free = _column((1 - params.NOISE_FLOOR) * np.exp(log_noise) * variance)
        outlier = 1 - 1 / (1 + params.OUTLIER_SHARE * np.exp(log_odds))
        expected = np.maximum(_lines(variance - growth * level, growth), _column(variance / 4))
        precision = 1 / (params.NOISE_FLOOR * expected + free + _CELL_VARIANCE)
        residual = _lines(estimate - offset + slope * level, -1 - slope)
        usual = np.exp(log_student(np.square(residual) * precision))
        usual *= np.sqrt(precision) * _column(_STUDENT_AT_0 * (1 - outlier))
        # An outlier lies anywhere in a range of 1, or of more where the noise is greater.
        unusual = _column(outlier / (1 + params.SIGNIFICANT_Z * np.sqrt(variance)))
        return usual, unusual, residual, precision, free, _column(outlier)

    def likelihood(self, coefficients: F64, rows: I64, before: F32) -> tuple[Array, Array]:
        """Per droplet, with its gradient. `before` is the posterior of rho without features."""
        predictors = self.predictor * coefficients @ self.design[rows].T
        usual, unusual, residual, precision, free, outlier = self.densities(predictors, rows)
        usual *= before
        total = usual.sum(axis=1, dtype=np.float64) + unusual[:, 0]
        # The log density's gradient in its centre, from which the others follow.
        centre = (_TAIL + 1) * residual / (_TAIL / precision + np.square(residual))
        of_offset, of_noise = usual * centre, usual * (centre * residual - 1)
        gradients = [
            of_offset.sum(axis=1),
            of_offset @ _RHO - of_offset.sum(axis=1) * self.facts[1, rows],
            np.einsum("ng,ng->n", of_noise, free * precision) / 2,
            unusual[:, 0] - total * outlier[:, 0],
        ]
        return np.log(total), (gradients / total).T @ self.predictor * self.design[rows]

    def curves(self, predictors: F64 | None = None) -> F32:
        """[droplet, grid cell]; without `predictors`, as expected before any calibration."""
        rows = np.arange(len(self.design))
        predictors = np.zeros((4, len(rows))) if predictors is None else predictors
        usual, unusual, *_ = self.densities(predictors, rows)
        return np.asarray(np.log(usual + unusual))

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
    return values.astype(np.float32)[:, None]


def _lines(at_zero: Array, rise: Array) -> F32:
    return _column(at_zero) + _column(rise) * _RHO
