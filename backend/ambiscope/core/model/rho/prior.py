"""The prior of the ambient fraction, fitted to the run."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import F32, F64, I64, Array
from ambiscope.core.model import params
from ambiscope.core.model.numerics.optimise import maximise
from ambiscope.core.model.rho.grid import ANGLE, BROAD, RHO, normalised

_TILTS = np.column_stack([RHO, np.log(RHO)])
_TILTS /= np.sqrt(BROAD @ _TILTS**2 - (BROAD @ _TILTS) ** 2)
_BUMPS = np.exp(-0.5 * (params.BUMPS * ANGLE[:, None] - np.arange(params.BUMPS) - 0.5) ** 2)
_BASIS = np.hstack([_TILTS, _BUMPS], dtype=np.float32)
_SCALES = np.repeat([params.SHAPE_SCALE, params.TILT_SCALE], [2, params.BUMPS])


def density(coefficients: F64, covariates: F32) -> F32:
    """Equation 29, as [droplet, grid cell].

    The coefficients are the basis's, then two for each covariate.
    """
    shape, tilts = np.split(coefficients.astype(np.float32), [len(_SCALES)])
    logs = covariates @ tilts.reshape(-1, 2) @ _BASIS[:, :2].T
    logs += np.log(BROAD) + _BASIS @ shape
    return normalised(logs)


@dataclass(frozen=True)
class MarginalLikelihood:
    likelihood: F32  # [droplet, grid cell]
    covariates: F32

    def __call__(self, coefficients: F64) -> tuple[Array, Array]:
        prior = density(coefficients, self.covariates)
        joint = prior * self.likelihood
        marginal = joint.sum(axis=1, keepdims=True)
        of_shape = joint @ _BASIS / marginal - prior @ _BASIS
        of_tilts = (self.covariates[:, :, None] * of_shape[:, None, :2]).reshape(len(prior), -1)
        return np.log(marginal[:, 0], dtype=np.float64), np.hstack([of_shape, of_tilts])


def sample(weights: Array) -> I64:
    """The droplets to fit a few coefficients to. They come by depth, so all depths are kept."""
    rows = np.flatnonzero(weights > params.OUTLIER_SHARE)
    return rows[:: 1 + len(rows) // params.MOST_DROPLETS]


def fit_prior(curves: F32, weights: F64, depth: Array, groupings: Sequence[Array] = ()) -> F32:
    """Equation 30, from droplets that count as `weights`, between 0 and 1.

    Each of `groupings` labels the droplets from 0, or with -1 for none.
    """
    if not len(rows := sample(weights)):
        return np.broadcast_to(BROAD, curves.shape)
    likelihood, log_depth = normalised(curves[rows]), np.log1p(depth, dtype=np.float32)
    known = log_depth[rows]
    log_depth = np.clip(log_depth, known.min(), known.max()) - known.mean()
    covariates = np.column_stack([log_depth, np.maximum(log_depth, 0)])
    scales = np.append(_SCALES, np.full(2 * covariates.shape[1], params.TILT_SCALE))
    best = maximise(MarginalLikelihood(likelihood, covariates[rows]), weights[rows], scales)
    for labels in groupings:
        members = labels[:, None] == np.flatnonzero(np.bincount(labels[rows] + 1)[1:])
        if spread := _between_groups(members[rows], best.gradients[:, 0], weights[rows]):
            # Centred, or what all groups share could leave out the droplets that are in none.
            sizes = weights[rows] @ members[rows]
            centred = members - members.any(axis=1, keepdims=True) * sizes / sizes.sum()
            covariates = np.hstack([covariates, centred], dtype=np.float32)
            scales = np.append(scales, np.full(2 * members.shape[1], spread))
            objective = MarginalLikelihood(likelihood, covariates[rows])
            best = maximise(objective, weights[rows], scales, best.coefficients)
    # No prior may rule an outlier out, least of all one that is learned from few droplets.
    trust = weights.sum() / (weights.sum() + params.PSEUDO_COUNT)
    learned = np.float32((1 - params.OUTLIER_SHARE) * trust)
    prior = np.empty_like(curves)
    for block in spill.blocks(len(prior), params.BLOCK_DROPLETS):
        prior[block] = learned * density(best.coefficients, covariates[block])
    prior += (1 - learned) * BROAD
    return prior


def _between_groups(members: Array, score: F64, weights: F64) -> float:
    """The SD of the groups' tilts by DerSimonian and Laird's moments: 0 if chance explains them."""
    score = score - weights * score.sum() / weights.sum()
    information = score**2 @ members + 1e-9
    excess = ((score @ members) ** 2 / information).sum() - members.shape[1]
    return float(np.sqrt(max(excess, 0) / information.sum())) if members.shape[1] > 1 else 0.0
