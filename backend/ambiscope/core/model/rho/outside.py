"""Molecules outside features as a source for the ambient fraction inside them.

The two fractions differ in real tissue, so their relation is fitted to the run. Where it is loose,
the curve is flat.
"""

from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import F32, F64, Array
from ambiscope.core.model.numerics.optimise import maximise
from ambiscope.core.model.params import GRID_CELLS, LINK_SPREAD, NOISE_TAIL
from ambiscope.core.model.rho.grid import ANGLE, log_student, normalised
from ambiscope.core.model.rho.prior import sample


@dataclass(frozen=True)
class Link:
    """Equation 31: on the grid's angles, the outside is linear in the inside, plus noise."""

    inside: F32  # [droplet, grid cell]: the posterior
    outside: F32  # the likelihood

    def transition(self, coefficients: F64) -> tuple[F32, F32]:
        """[inside, outside], and the gradient of its log in each coefficient."""
        level, slope, log_spread = coefficients
        inside = ANGLE[:, None] - (self.inside @ ANGLE).mean()
        free = (LINK_SPREAD * np.exp(log_spread)) ** 2
        # Few droplets cannot show that the link is tight, and none that it is finer than the grid.
        variance = free + LINK_SPREAD**2 / len(self.inside) + GRID_CELLS**-2.0
        residual = ANGLE - (self.outside @ ANGLE).mean() - level - slope * inside
        chance = normalised(log_student(residual**2 / variance))
        of_level = (NOISE_TAIL + 1) * residual / (NOISE_TAIL * variance + residual**2)
        gradients = np.array([of_level, of_level * inside, of_level * residual * free / variance])
        gradients -= (gradients * chance).sum(axis=2, keepdims=True)
        return chance, gradients.astype(np.float32)

    def __call__(self, coefficients: F64) -> tuple[Array, Array]:
        chance, gradients = self.transition(coefficients)
        total, *sums = (
            np.einsum("ng,ng->n", self.inside @ each, self.outside)
            for each in (chance, *(chance * gradients))
        )
        return np.log(total, dtype=np.float64), np.transpose(sums / total)


def outside_curves(inside: F32, outside: F32, weights: F64) -> F32:
    """What the `outside` curves say of rho inside features, whose posterior so far is `inside`."""
    if not len(rows := sample(weights)):
        return np.zeros_like(outside)
    likelihood = normalised(outside)
    link = Link(inside[rows], likelihood[rows])
    best = maximise(link, weights[rows], np.ones(3))
    return np.asarray(np.log(likelihood @ link.transition(best.coefficients)[0].T))
