"""Student densities of a droplet's depth and of its profile at that depth.

A droplet is a point: its profile less the soup's on a few axes, and last its log depth.
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ambiscope.base.arrays import F32, F64, Array
from ambiscope.core.model.params import NOISE_TAIL


@dataclass(frozen=True)
class DropletPoints:
    coordinates: F64  # [point, coordinate]

    @cached_property
    def depth(self) -> F32:
        return self.coordinates[:, -1:].astype(np.float32)

    @cached_property
    def terms(self) -> F32:
        """All products of two coordinates or of a 1, in which any squared distance is linear."""
        padded = np.pad(self.coordinates.astype(np.float32), ((0, 0), (0, 1)), constant_values=1)
        one, other = np.triu_indices(padded.shape[1])
        return np.asarray(padded[:, one] * padded[:, other])


@dataclass(frozen=True)
class Components:
    """Equation 34, without the constant that all of them share. Results are [point, component]."""

    weight: F64
    centre: F64  # [component, coordinate]
    scatter: F64  # [component, coordinate, coordinate], at the centre's depth
    noise: F64  # the part of it that is sampling, at a log depth of 0

    @cached_property
    def _forms(self) -> tuple[F32, F32, F32]:
        """Of the profile given the depth: its distance, its height, and sampling's share in it."""
        precision, n_axes = np.linalg.inv(self.scatter), len(self.noise) - 1
        precision[:, -1, -1] -= 1 / self.scatter[:, -1, -1]
        pull = np.einsum("cij,cj->ci", precision, self.centre)
        form = np.pad(precision, ((0, 0), (0, 1), (0, 1)))
        form[:, :-1, -1], form[:, -1, -1] = -pull, (pull * self.centre).sum(axis=1)
        one, other = np.triu_indices(form.shape[1])
        height = (np.log(self.scatter[:, -1, -1]) - np.linalg.slogdet(self.scatter)[1]) / 2
        sampled = np.tensordot(precision, self.noise) * np.exp(-self.centre[:, -1]) / max(n_axes, 1)
        of_terms = (form[:, one, other] * (2 - (one == other))).T
        return _single(of_terms), _single(height), _single(np.minimum(sampled, 1))

    def by_depth(self, depth: Array) -> F32:
        """The log densities of a column of log depths."""
        variance = _single(self.scatter[:, -1, -1])
        squares = np.square(depth - _single(self.centre[:, -1])) / variance
        height = _single(np.log(self.weight / np.sqrt(variance)))
        return np.asarray(height - (NOISE_TAIL + 1) / 2 * np.log(squares + NOISE_TAIL))

    def distances(self, points: DropletPoints) -> tuple[F32, F32]:
        """The profiles' squared distances, and how much their depths widen the scatter."""
        of_terms, _, sampled = self._forms
        widening = np.exp(-points.depth) * (sampled * _single(np.exp(self.centre[:, -1])))
        widening += 1 - sampled
        return np.maximum(points.terms @ of_terms, 0) / widening, widening

    def log_densities(self, points: DropletPoints, distances: tuple[F32, F32] | None = None) -> F32:
        (squares, widening), n_axes = distances or self.distances(points), len(self.noise) - 1
        found = self.by_depth(points.depth) + self._forms[1]
        found -= (NOISE_TAIL + n_axes) / 2 * np.log(squares + NOISE_TAIL)
        found -= n_axes / 2 * np.log(widening)
        return found


def _single(values: Array) -> F32:
    return values.astype(np.float32)
