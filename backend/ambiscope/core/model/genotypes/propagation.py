"""Belief propagation between droplets and the unknown genotypes of groups of them.

A droplet belongs to every group in part, and is judged on what the others show there. So a group
that is mere noise fades, where hard assignments would confirm it.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from ambiscope.base.arrays import F32, I32, I64, Bool, starts_of
from ambiscope.core.jit import float_kernel
from ambiscope.core.model.genotypes.prior import hardy_weinberg_at
from ambiscope.core.model.params import NOTABLE_RHO, USUAL_DOUBLETS, USUAL_RHO
from ambiscope.core.model.rho.grid import normalised

_HALF, _ONE = np.float32(0.5), np.float32(1)
_BLOCK = 32  # messages whose product stays in range


class Entries(NamedTuple):
    """One for each site and each droplet that covers it, in the order of the sites."""

    site: I32
    droplet: I32
    frequency: F32  # of ALT there, in all other droplets
    slope: F32  # of the entry's likelihood ratio, in the ALT fraction

    def of_droplets(self, kept: Bool) -> "Entries":
        number, used = np.cumsum(kept, dtype=np.int32) - 1, kept[self.droplet]
        droplet = number[self.droplet[used]]
        return Entries(self.site[used], droplet, self.frequency[used], self.slope[used])


class Sorting(NamedTuple):
    weights: F32  # [droplet, group]: the chance that it is a singlet of the group
    anyone: F32  # per droplet: the same of nobody in particular
    reads: F32  # [site, copies, group]: the likelihood of the group's entries
    own: float  # 1 - rho


@dataclass(frozen=True)
class Mixture:
    entries: Entries
    n_droplets: int
    known: F32  # [site, person]: the ALT fractions of people who are not to be learned
    outbred: float

    def settled(self, weights: F32, own: float, steps: int) -> Sorting:
        """Equation 55, from these weights."""
        (n, k), entries, (person, lean) = weights.shape, self.entries, self._nearest_known
        start = starts_of(np.bincount(entries.site, minlength=len(self.known)))
        # The columns are the groups, then each droplet's nearest known people, and last anyone.
        who = np.hstack([np.tile(np.arange(k), (n, 1)), k + 1 + person, np.full((n, 1), k)])
        rest = (1 - weights.sum(axis=1, keepdims=True)).clip(0) / (who.shape[1] - k)
        chances = np.hstack([weights, rest.repeat(who.shape[1] - k, axis=1)])
        ratios = np.ones((len(entries.site), who.shape[1]), np.float32)
        reads = np.ones((len(self.known), 3, k), np.float32)
        for step in range(steps):
            numbers = np.float32(own), np.float32(self.outbred)
            _propagate(start, entries, chances, numbers, lean, ratios, reads)
            # No droplet is evidence for the size of its own group.
            sizes = (np.bincount(who.ravel(), chances.ravel())[who] - chances + 1 / k) / n
            singles = self._summed @ np.log(ratios) + np.log(sizes)
            best = np.argsort(-singles[:, :-1], axis=1, kind="stable")[:, :3]
            top = _gathered(ratios, best, entries.droplet)
            shares = np.take_along_axis(sizes, best, axis=1)
            pairs = [
                self._summed @ np.log((top[i] + top[i + 1]) / 2)
                + np.log(2 * USUAL_DOUBLETS * shares[:, i] * shares[:, i + 1])
                for i in range(len(top) - 1)
            ]
            chances = normalised(np.column_stack([singles, *pairs]))[:, : who.shape[1]]
            chances = chances.astype(np.float32)
            if step > 1:  # by now the groups are no longer the halves that they were dealt as
                weight, score = np.take_along_axis(chances, best, axis=1)[:, 0], 1 - 1 / top[0]
                slope, curvature = (weight @ (self._summed @ x) for x in (score, score**2))
                own += float(np.clip(own * slope / (curvature + 1), -NOTABLE_RHO, NOTABLE_RHO))
                own = min(max(own, USUAL_RHO), 1 - NOTABLE_RHO)
        return Sorting(chances[:, :k], chances[:, -1], reads, own)

    @cached_property
    def _summed(self) -> Any:
        """Times values by entry, their sums by droplet."""
        from scipy.sparse import csr_array  # slow to import, and most pools have no strangers

        n = len(self.entries.site)
        parts = np.ones(n, np.float32), self.entries.droplet, np.arange(n + 1, dtype=np.int32)
        return csr_array(parts, shape=(n, self.n_droplets)).T

    @cached_property
    def _nearest_known(self) -> tuple[I64, F32]:
        """[droplet, place]; and [entry, place]: their likelihood ratio less 1, with no soup."""
        site, droplet, frequency, slope = self.entries
        scores = np.zeros((self.n_droplets, self.known.shape[1]))
        for person, fraction in enumerate(self.known.T):
            scores[:, person] = self._summed @ np.log1p(slope * (fraction[site] - frequency) / 2)
        nearest = np.argsort(-scores, axis=1, kind="stable")[:, :2]
        lean = slope[:, None] * (self.known[site[:, None], nearest[droplet]] - frequency[:, None])
        return nearest, np.ascontiguousarray(lean)


@float_kernel
def _gathered(ratios: F32, columns: I64, droplet: I32) -> F32:
    """[place, entry]: the ratios at each droplet's `columns`."""
    out = np.empty((columns.shape[1], len(droplet)), np.float32)
    for entry in range(len(droplet)):
        for place in range(len(out)):
            out[place, entry] = ratios[entry, columns[droplet[entry], place]]
    return out


@float_kernel
def _propagate(
    start: I64, e: Entries, weights: F32, numbers: Any, known: F32, ratios: F32, reads: F32
) -> None:
    """Each entry's message is a line in the ALT fraction. For a while `ratios` holds its slope."""
    (own, outbred), k = numbers, reads.shape[2]
    product = np.empty((3, k))
    for site in range(len(start) - 1):
        for group in range(k):
            product[0, group] = product[1, group] = product[2, group] = 1
        for entry in range(start[site], start[site + 1]):
            p, slope, droplet = e.frequency[entry], own * e.slope[entry], e.droplet[entry]
            for group in range(k):
                w = weights[droplet, group]
                ratios[entry, group] = lean = w * slope / (ratios[entry, group] * (_ONE - w) + w)
                product[0, group] *= _ONE - lean * p
                product[1, group] *= _ONE + lean * (_HALF - p)
                product[2, group] *= _ONE + lean * (_ONE - p)
            if (start[site + 1] - 1 - entry) % _BLOCK == 0:
                for group in range(k):
                    scale = 1 / (product[0, group] + product[1, group] + product[2, group])
                    for copies in range(3):
                        product[copies, group] = product[copies, group] * scale + 1e-20
                        reads[site, copies, group] = product[copies, group]
        for entry in range(start[site], start[site + 1]):
            p, slope = e.frequency[entry], own * e.slope[entry]
            none, one, two = hardy_weinberg_at(p, outbred)
            none, one, two = np.float32(none), np.float32(one), np.float32(two)
            for group in range(k):
                lean = ratios[entry, group]
                x, y, z = _ONE - lean * p, _ONE + lean * (_HALF - p), _ONE + lean * (_ONE - p)
                het, alt = one * reads[site, 1, group] * x * z, two * reads[site, 2, group] * x * y
                fraction = (het * _HALF + alt) / (none * reads[site, 0, group] * y * z + het + alt)
                ratios[entry, group] = _ONE + slope * (fraction - p)
            for place in range(known.shape[1]):
                ratios[entry, k + place] = _ONE + own * known[entry, place]
