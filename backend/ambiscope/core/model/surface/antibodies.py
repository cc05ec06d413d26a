"""Each cell's antibody counts, split into the soup's and its own."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from ambiscope.base.arrays import F64, I32, U8, Bool
from ambiscope.base.counts import Counts
from ambiscope.base.surface import Surface
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import EMPTY, Identities
from ambiscope.core.model.empties import DropletChoice
from ambiscope.core.model.surface.ladder import Ladder, blocks, shares
from ambiscope.core.model.surface.soup import AntibodySoup


@dataclass(frozen=True)
class AntibodyFit:
    """Per tested droplet. All but the counts are blank where they could not be measured."""

    counts: I32  # [droplet, antibody]
    aggregate: F64
    soup: F64 | None = None  # per antibody, in a typical empty droplet
    ambient: F64 | None = None  # [droplet, antibody]: the counts that are expected to be soup

    @classmethod
    def of(cls, every: Counts, droplets: DropletChoice, calls: Identities) -> Self | None:
        if not (antibodies := Surface.antibodies(every)):
            return None
        counts, empty = antibodies.dense(droplets.tested), droplets.soup
        cell = (calls.p_class[:, EMPTY] < 0.5) & counts.any(axis=1)
        found = cls(counts, _aggregates(counts, cell))
        empty = empty[antibodies.totals()[empty] > 0]
        sound = np.flatnonzero(cell & (found.aggregate != 1))
        if min(len(empty), len(sound)) < params.FEW:
            return found
        if (soup := AntibodySoup.of(antibodies, empty)).like.sum() < params.FEW:
            return found
        sound = sound[np.argsort(counts[sound].sum(axis=1), kind="stable")]
        mixture = _Mixture.of(counts[sound[:: 1 + len(sound) // params.MOST_DROPLETS]], soup.counts)
        return replace(found, soup=soup.counts, ambient=mixture.ambient(counts))

    @property
    def rho(self) -> F64:
        total = self.counts.sum(axis=1)
        ambient = np.nan if self.ambient is None else self.ambient.sum(axis=1)
        return np.asarray(ambient / np.where(total, total, np.nan))


def _aggregates(counts: I32, cell: Bool) -> F64:
    """No cell has far more of nearly every antibody than most do. A small panel cannot tell."""
    if min(counts.shape[1], cell.sum()) < params.FEW:
        return np.full(len(counts), np.nan)
    usual = np.median(counts[cell], axis=0)
    seen = counts[cell].mean(axis=0) > 1 / 4  # a panel's list may have some that were not used
    high = (counts > params.SIGNIFICANT_Z * (usual + 1)).sum(axis=1)
    return np.asarray(
        high >= max((1 - params.LARGE_SHARE) * seen.sum(), params.FEW - 2), np.float64
    )


@dataclass(frozen=True)
class _Mixture:
    ladder: Ladder
    sizes: F64  # shares of the cells
    amounts: F64  # [antibody, none | step]: shares of the cells

    @classmethod
    def of(cls, counts: I32, soup: F64) -> Self:
        """Equation 53, by EM."""
        ladder = Ladder.of(counts, soup, 1 / 5, params.FEW)
        sizes = shares(np.exp(-((np.log(ladder.sizes) / params.BALANCE_SD) ** 2) / 2))
        start = shares(np.append(params.OWN_STEPS, np.ones(params.OWN_STEPS)))
        found, bins = cls(ladder, sizes, np.tile(start, (len(soup), 1))), ladder.bins(counts)
        marks = _marks(bins, len(ladder.middles))
        for step in range(2 * params.MOST_ROUNDS):
            ladder, density = found.ladder, found._density(found.amounts)
            posterior = found._sizes(marks, density)
            cells = (marks.T @ posterior).reshape(len(soup), -1, len(sizes)).swapaxes(
                1, 2
            ) / density
            amounts = found.amounts * np.einsum("gslb,gsb->gl", ladder.likelihood, cells)
            if step % 4 == 2:
                ladder = ladder.refitted(
                    cells * found.amounts[:, :1, None] * ladder.likelihood[:, :, 0]
                )
                # Cells may show less of an antibody than empty droplets do, but more is their own.
                usual = np.quantile(
                    ladder.soup / soup, 0.5, weights=amounts[:, 0], method="inverted_cdf"
                )
                ladder = replace(ladder, soup=np.minimum(ladder.soup / usual, soup))
            found = cls(ladder, shares(posterior.sum(axis=0) + sizes), shares(amounts + start))
        return found

    def _density(self, weights: F64) -> F64:
        """[antibody, size, bin]. `weights` are by antibody and amount, and may be by size too."""
        weights = weights.reshape(len(weights), -1, 1, weights.shape[-1])
        return np.asarray((weights @ self.ladder.likelihood)[:, :, 0] + params.LEAST_ODDS)

    def _sizes(self, marks: Any, density: F64) -> F64:
        """[droplet, size]: the posterior."""
        log = marks @ np.log(density).swapaxes(1, 2).reshape(-1, len(self.sizes))
        return shares(np.exp(log - log.max(axis=1, keepdims=True)) * self.sizes)

    def ambient(self, counts: I32) -> F64:
        """Equation 54."""
        ladder, density = self.ladder, self._density(self.amounts)
        soup = ladder.ambient[..., None]
        part = soup / (soup + np.pad(ladder.own, ((0, 0), (1, 0)))[:, None])
        share = (
            (self._density(self.amounts[:, None] * part) - params.LEAST_ODDS) / density
        ).swapaxes(1, 2)
        found, antibodies = np.empty(counts.shape), np.arange(counts.shape[1])
        for rows in blocks(len(counts), params.SIZE_STEPS + counts.shape[1] // 4):
            bins = ladder.bins(counts[rows])
            sizes = self._sizes(_marks(bins, len(ladder.middles)), density)
            # A count beyond the last bin has no more soup than one in it.
            seen = np.minimum(counts[rows], ladder.edges[-1])
            found[rows] = seen * (share[antibodies, bins] @ sizes[..., None])[..., 0]
        return found


def _marks(bins: U8, n_bins: int) -> Any:
    """A sparse [droplet, antibody and bin], with a 1 at each of the droplet's counts."""
    from scipy import sparse  # slow to import

    n, width = bins.shape
    places = (bins + n_bins * np.arange(width)).ravel()
    arrays = np.ones(len(places)), places, width * np.arange(n + 1)
    return sparse.csr_array(arrays, (n, width * n_bins))
