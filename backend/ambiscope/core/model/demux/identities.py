"""Who is in each droplet: nobody, one cell or two, under priors that are fitted to the run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64, I32, Bool
from ambiscope.core.model import params
from ambiscope.core.model.demux.class_priors import DoubletPrior, EmptyPrior
from ambiscope.core.model.demux.two_cells import TwoCells
from ambiscope.core.model.empties import DropletChoice

EMPTY, SINGLET, DOUBLET = range(3)


@dataclass(frozen=True)
class Hypotheses:
    """Each droplet's candidate identities, as [droplet, hypothesis]. The first is no cell."""

    donors: I32  # two for each, -1 for nobody. Donor `n_named` is anyone who is not genotyped
    log_likelihood: F64  # summed over the sources; minus infinity where there is no candidate
    unfitted: F64  # a factor that stands for the identities of its class that are not listed
    n_named: int

    @classmethod
    def without_donors(cls, n: int) -> Self:
        donors = np.tile(np.array([[-1, -1], [0, -1]], np.int32), (n, 1, 1))
        return cls(donors, np.zeros((n, 2)), np.ones((n, 2)), 0)

    @cached_property
    def classes(self) -> I32:
        return np.asarray((self.donors >= 0).sum(axis=2, dtype=np.int32))

    @cached_property
    def mixed(self) -> Bool:
        """Which of them are of two donors."""
        return np.asarray((self.classes == DOUBLET) & (self.donors[..., 0] != self.donors[..., 1]))

    def with_twins(self, visible: F64) -> Self:
        """Each singlet once more, as two cells of its donor. Their alleles are the singlet's."""
        single = (self.classes == SINGLET).any(axis=0)
        twins = self.log_likelihood[:, single] + np.log(visible / 2 + 1e-300)[:, None]
        return replace(
            self,
            donors=np.hstack([self.donors, self.donors[:, single, :1].repeat(2, axis=2)]),
            log_likelihood=np.hstack([self.log_likelihood, twins]),
            unfitted=np.hstack([self.unfitted, self.unfitted[:, single]]),
        )

    def identify(
        self, droplets: DropletChoice, if_empty: F64 | float = 0.0, two: TwoCells | None = None
    ) -> "Identities":
        """Equation 17, with EM for the classes' priors and the donors' shares of the cells.

        `if_empty` is the log of equation 16.
        """
        two = two or TwoCells.of([], len(self.donors))
        candidates = self.with_twins(two.visible) if two.visible_share else self
        return candidates._identified(droplets, if_empty, two)

    def _identified(
        self, droplets: DropletChoice, if_empty: F64 | float, two: TwoCells
    ) -> "Identities":
        n, n_named, classes = len(self.donors), self.n_named, self.classes
        depth = droplets.depth[droplets.tested]
        empty = EmptyPrior(droplets)
        doublet = DoubletPrior(depth, two)
        log_likelihood = self.log_likelihood + (classes == DOUBLET) * two.log_ratio[:, None]
        log_likelihood[:, 0] += np.where(empty.probability == 0, -np.inf, if_empty)
        likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
        first, second = self.donors[:, :, 0].astype(np.intp), self.donors[:, :, 1].astype(np.intp)
        slot = 3 * np.arange(n)[:, None] + classes
        prior_cells = np.append(np.full(n_named, 1 / max(n_named, 1)), params.UNGENOTYPED_CELLS)
        shares, p_class = prior_cells / prior_cells.sum(), np.zeros((n, 3))
        for _ in range(params.MOST_STEPS):
            seen = _two_donors(shares) + shares @ shares * two.visible_share
            cell, pair = 1 - empty.probability, doublet.probability(seen)
            by_class = [empty.probability, cell * (1 - pair), cell * pair * 2 / (seen + 1e-300)]
            share = np.append(shares, 1)  # nobody's
            joint = np.column_stack(by_class).take(slot) * share[first] * share[second] * likelihood
            sums = np.bincount(slot.ravel(), (joint * self.unfitted).ravel(), 3 * n).reshape(n, 3)
            total = sums.sum(axis=1, keepdims=True)
            before, p_class, posterior = p_class, sums / total, joint / total
            if np.abs(p_class - before).sum() < params.TOLERANCE:
                break
            cells = prior_cells.copy()
            for donor in (first, second):
                cells += np.bincount(donor.ravel() + 1, posterior.ravel(), n_named + 2)[1:]
            shares = cells / cells.sum()
            if n_named > 1:  # only alleles can correct what the other sources expect
                doublet.refit(p_class[:, DOUBLET], 1 - p_class[:, EMPTY], pair)
            empty.refit(p_class[:, EMPTY])
        return Identities(self, posterior, p_class, shares, two)


def _two_donors(shares: F64) -> float:
    """The chance that two cells are of different named donors."""
    return float(shares[:-1] @ (shares[:-1].sum() - shares[:-1]))


@dataclass(frozen=True)
class Identities:
    hypotheses: Hypotheses
    posterior: F64  # [droplet, hypothesis]
    p_class: F64  # [droplet, EMPTY | SINGLET | DOUBLET]
    cell_share: F64  # per donor
    two_cells: TwoCells

    @property
    def two_donors(self) -> float:
        return _two_donors(self.cell_share)

    @property
    def tested_doublets(self) -> bool:
        return self.hypotheses.n_named > 1 or self.two_cells.visible_share > 0

    @cached_property
    def p_mixed(self) -> F64:
        """Per droplet, the probability of two donors."""
        found = self.hypotheses
        return np.asarray((self.posterior * found.unfitted).sum(axis=1, where=found.mixed))

    def _best(self, values: F64, wanted: I32 | int) -> I32:
        found = self.hypotheses
        best = np.where(wanted == found.classes.T, values.T, -np.inf).argmax(axis=0)
        return np.asarray(found.donors[np.arange(len(best)), best])

    @cached_property
    def best_cells(self) -> I32:
        """[droplet, 2]: the likeliest donors, in the likelier of the two classes with cells."""
        wanted = SINGLET + (self.p_class[:, DOUBLET] > self.p_class[:, SINGLET])
        return self._best(self.posterior, wanted.astype(np.int32))

    @cached_property
    def singlet_donor(self) -> I32:
        """The named donor of each droplet that is called a singlet, else -1."""
        donor, p_singlet = self.best_cells[:, 0], self.p_class[:, SINGLET]
        sure = self.posterior.max(axis=1) >= params.CALL_POSTERIOR * p_singlet
        sure &= (p_singlet >= params.CALL_POSTERIOR) & (donor < self.hypotheses.n_named)
        return np.where(sure, donor, np.int32(-1))

    @cached_property
    def likely_donor(self) -> I32:
        """The same, but with no more than MOST_DOUBLETS of the cells taken for doublets.

        While genotypes are half learned, singlets look like doublets. If they were left out of
        the learning, more would.
        """
        if self.p_mixed.sum() <= params.MOST_DOUBLETS * self.p_class[:, SINGLET:].sum():
            return self.singlet_donor
        found, cell = self.hypotheses, self.p_class[:, EMPTY] < 0.5
        named = np.where(found.donors[:, :, 0] < found.n_named, found.log_likelihood, -np.inf)
        kinds = found.classes == SINGLET, found.mixed
        one, two = (named.max(axis=1, where=kind, initial=-1e30) for kind in kinds)
        taken = cell & (two - one < np.quantile((two - one)[cell], 1 - params.MOST_DOUBLETS))
        return np.where(taken, self._best(named, SINGLET)[:, 0], self.singlet_donor)

    @property
    def singlet_weights(self) -> F64:
        """Weighed, not called: to leave out uncertain singlets would cut off the tail of rho."""
        first, second = self.best_cells.T
        named = (second < 0) & (first < max(self.hypotheses.n_named, 1))
        return np.where(named, self.p_class[:, SINGLET], 0)
