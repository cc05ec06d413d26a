"""The prior of a droplet's class: what its depth says before any molecule is read."""

import numpy as np

from ambiscope.base.arrays import F64
from ambiscope.core.model import params
from ambiscope.core.model.demux.two_cells import TwoCells
from ambiscope.core.model.empties import DropletChoice, depth_bins, smoothed


class EmptyPrior:
    """The chance that a tested droplet is empty: the empty droplets' share of those of its depth.

    It starts with only the `shallow` ones as empty. With two donors a doublet's alleles are the
    soup's, and only the end of the empty droplets' tail tells them apart.
    """

    def __init__(self, droplets: DropletChoice) -> None:
        depth, fixed_depth = droplets.depth[droplets.tested], droplets.depth[droplets.empty]
        self._bins, self._listed = depth_bins(depth), droplets.listed
        self._least = np.maximum(droplets.least_empty, np.where(depth, params.LEAST_ODDS, 1))
        self._fixed = np.bincount(depth_bins(fixed_depth), minlength=self._bins.max() + 1)
        self._possible = len(droplets.soup) > 0
        self.probability = np.zeros(len(depth)) + droplets.least_empty  # debris passes any filter
        self.refit(droplets.shallow.astype(np.float64))

    def refit(self, p_empty: F64) -> None:
        if not self._possible:
            return
        n_bins = len(self._fixed)
        empty = self._fixed + np.bincount(self._bins, p_empty, n_bins)
        cells = smoothed(np.bincount(self._bins, 1 - p_empty, n_bins))
        # The deepest empty droplets are few, so a geometric tail is fitted to them.
        deeper = np.cumsum(empty[::-1])[::-1]
        first = np.flatnonzero(deeper >= min(params.DEPTH_TAIL, deeper[0] / 2))[-1]
        steps = np.arange(n_bins - first)
        usual = params.DEPTH_BANDWIDTH / params.DEPTH_BIN
        mean = (steps @ empty[first:] + usual) / (deeper[first] + 1)
        empty[first:] = deeper[first] / (1 + mean) * (mean / (1 + mean)) ** steps
        share = (empty / (empty + cells + params.DEPTH_BIN / 2))[self._bins]
        # Droplets that the user listed are trusted as far as the others on the list bear out.
        most = (1 + p_empty.mean()) / 2 if self._listed else 1
        self.probability = np.clip(share, self._least, most - params.LEAST_ODDS)


class DoubletPrior:
    """The chance that a droplet with cells holds two that can be told from one.

    Its log odds are those that `two` expects at its depth, plus a fitted line in log depth.
    """

    def __init__(self, depth: F64, two: TwoCells) -> None:
        self._odds = two.odds * np.exp(two.by_depth)
        log_depth = np.log1p(depth)
        log_depth -= np.average(log_depth, weights=depth + 1)
        self._design = np.column_stack([log_depth, np.ones(len(depth))])
        # Doublets are about twice as deep, so where depths are even the slope is steep.
        self._precision = np.full(2, params.SHAPE_SCALE**-2)
        self._coefficients = np.zeros(len(self._precision))
        self._most = -np.log(two.odds)  # no loading gives more doublets than singlets
        # Nor are two cells shallower than one. Otherwise empty droplets would pass for them.
        centred = log_depth - log_depth.mean()
        self._least = -max(centred @ two.by_depth / (centred @ centred + 1e-9), 0)

    @property
    def odds(self) -> F64:
        """Of two cells, whether or not they can be told from one."""
        return np.asarray(self._odds * np.exp(self._design @ self._coefficients))

    def probability(self, seen: float) -> F64:
        """`seen` is the chance that two cells could be told from one."""
        odds = seen * self.odds
        return np.clip(odds / (1 + odds), params.LEAST_ODDS * (seen > 0), 1 - params.LEAST_ODDS)

    def refit(self, p_doublet: F64, p_cell: F64, before: F64) -> None:
        """One damped Newton step from the probabilities `before`."""
        design = self._design
        gradient = (p_doublet - p_cell * before) @ design - self._precision * self._coefficients
        curvature = (design.T * (p_cell * before * (1 - before))) @ design
        curvature += np.diag(self._precision)
        step = np.linalg.solve(curvature, gradient)
        fall, rise = np.array([self._least, self._most]) - self._coefficients
        if step[0] < fall or step[1] > rise:
            # The best step then lies on one of the two limits.
            left = gradient - curvature[0, 1] * np.array([rise, fall])
            slope, height = left / curvature.diagonal()
            edges = np.array([[max(slope, fall), rise], [fall, min(height, rise)]])
            step = max(edges, key=lambda each: each @ (gradient - curvature @ each / 2))
        self._coefficients += step / max(1.0, np.abs(step).max())
