"""Who is in each droplet: nobody, one cell or two, under priors that are fitted to the run."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, Bool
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
    n_listed: int = 0  # the people of whom the named donors may be the few that fit best
    rest: F32 | float = 0.0  # [droplet, named donor]: the odds of singlets that are not listed
    strangers: float = 0.0  # the cells that fitted nobody in the first call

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
        kept = ~((self.classes == DOUBLET) & ~self.mixed).any(axis=0)  # not those of a call before
        twins = self.log_likelihood[:, single] + np.log(visible / 2 + 1e-300)[:, None]
        return replace(
            self,
            donors=np.hstack([self.donors[:, kept], self.donors[:, single, :1].repeat(2, axis=2)]),
            log_likelihood=np.hstack([self.log_likelihood[:, kept], twins]),
            unfitted=np.hstack([self.unfitted[:, kept], self.unfitted[:, single]]),
        )

    def identify(
        self, droplets: DropletChoice, if_empty: F64 | float = 0.0, two: TwoCells | None = None
    ) -> "Identities":
        """Equation 18, with EM for the classes' priors and the donors' shares of the cells.

        `if_empty` is the log of equation 17.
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
        by_others = np.where(self.mixed, two.if_two_donors[:, None], two.log_ratio[:, None])
        log_likelihood = self.log_likelihood + (classes == DOUBLET) * by_others
        log_likelihood[:, 0] += np.where(empty.probability == 0, -np.inf, if_empty)
        likelihood = np.exp(log_likelihood - log_likelihood.max(axis=1, keepdims=True))
        first, second = self.donors[:, :, 0].astype(np.intp), self.donors[:, :, 1].astype(np.intp)
        slot = 3 * np.arange(n)[:, None] + classes
        prior_cells = np.full(n_named + 1, 1 / max(n_named, self.n_listed, 1))
        shares, p_class = prior_cells / prior_cells.sum(), np.zeros((n, 3))
        # Anyone at all fits nearly anything, so they must fit clearly better than the named. Once
        # strangers have been seen they need not, or under heavy soup their share would fall to 0.
        discount, penalty = np.ones(n_named + 2), params.DECISIVE / 4 * (n_named > 0)
        cells, shown = prior_cells, np.inf if n_named > self.n_listed else self.strangers
        others = np.ones(likelihood.shape)  # so that no droplet is evidence for its own donors
        for _ in range(params.MOST_STEPS):
            seen = _two_donors(shares) + shares @ shares * two.visible_share
            cell, pair = 1 - empty.probability, doublet.probability(seen)
            by_class = [empty.probability, cell * (1 - pair), cell * pair * 2 / (seen + 1e-300)]
            discount[-2] = np.exp(-penalty * params.FEW / (params.FEW + min(cells[n_named], shown)))
            share = np.append(shares, 1) * discount
            joint = np.column_stack(by_class).take(slot) * share[first] * share[second]
            joint *= likelihood * others
            sums = np.bincount(slot.ravel(), (joint * self.unfitted).ravel(), 3 * n).reshape(n, 3)
            total = sums.sum(axis=1, keepdims=True)
            before, p_class, posterior = p_class, sums / total, joint / total
            if np.abs(p_class - before).sum() < params.STILL:
                break
            cells = prior_cells.copy()
            for donor in (first, second):
                cells += np.bincount(donor.ravel() + 1, posterior.ravel(), n_named + 2)[1:]
            shares = cells / cells.sum()
            cells = np.append(cells, np.inf)
            others = (1 - posterior / cells[first]) * (1 - posterior / cells[second])
            if n_named > 1:  # only alleles can correct what the other sources expect
                doublet.refit(p_class[:, DOUBLET], 1 - p_class[:, EMPTY], pair)
            empty.refit(p_class[:, EMPTY])
        return Identities(self, posterior, p_class, shares, two, if_empty, doublet.odds)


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
    if_empty: F64 | float = 0.0  # the features' log likelihood ratio for no cell
    doublet_odds: F64 | None = None  # per droplet, the prior odds of two cells at its depth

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
    def pairs_by_alleles(self) -> I32:
        """[droplet, 2]: two donors who fit better than one, or -1.

        A margin would pick the deepest droplets, whose depth would then speak for doublets.
        """
        found, rows = self.hypotheses, np.arange(len(self.posterior))
        kinds = found.classes == SINGLET, found.mixed
        one, two = (np.where(kind, found.log_likelihood, -1e30) for kind in kinds)
        best, cell = two.argmax(axis=1), self.p_class[:, EMPTY] < 0.5
        mixed = cell & (two[rows, best] > one.max(axis=1))
        return np.where(mixed[:, None], np.sort(found.donors[rows, best], axis=1), np.int32(-1))

    @cached_property
    def singlet_donor(self) -> I32:
        """The named donor of each droplet that is called a singlet, else -1."""
        donor, p_singlet = self.best_cells[:, 0], self.p_class[:, SINGLET]
        sure = self.posterior.max(axis=1) >= params.CALL_POSTERIOR * p_singlet
        sure &= (p_singlet >= params.CALL_POSTERIOR) & (donor < self.hypotheses.n_named)
        return np.where(sure, donor, np.int32(-1))

    @cached_property
    def present(self) -> Bool:
        """Per donor, and last for nobody: some droplet surely holds one of their cells."""
        donors, found = self.hypotheses.donors, np.zeros(self.hypotheses.n_named + 2, np.bool_)
        for donor in self.best_cells.T:
            holds = (donors == donor[:, None, None]).any(axis=2)
            found[donor[(self.posterior * holds).sum(axis=1) >= params.CALL_POSTERIOR]] = True
        found[self.singlet_donor] = True
        return found

    @property
    def plausible(self) -> bool:
        """Whether loading explains the doublets, and most cells are somebody's."""
        most = params.MOST_DOUBLETS * self.p_class[:, SINGLET:].sum()
        return bool(self.p_mixed.sum() <= most and self.cell_share[-1] < 0.5)

    @cached_property
    def likely_donor(self) -> I32:
        """The donor whose singlet a droplet more likely is than not, else -1.

        While genotypes are half learned, singlets look like doublets. If they were left out of
        the learning, more would. So where the calls are not `plausible`, most cells are taken.
        """
        if not self.plausible:
            return self._nearest(self.singlet_weights + self.p_mixed > 0.5)
        donor = self.best_cells[:, 0]
        return np.where(
            (self.membership > 0.5) & (donor < self.hypotheses.n_named), donor, np.int32(-1)
        )

    @cached_property
    def membership(self) -> F64:
        """Per droplet, the chance that it is a singlet of its `likely_donor`."""
        singlets = self.posterior * (self.hypotheses.classes == SINGLET)
        return np.asarray(singlets.max(axis=1)) if self.plausible else np.ones(len(singlets))

    @property
    def nearest_donor(self) -> I32:
        """The same, but where most cells seem to be nobody's, those are taken too."""
        few = self.cell_share[-1] < 0.5
        return self.likely_donor if few else self._nearest(self.p_class[:, EMPTY] < 0.5)

    def _nearest(self, cell: Bool) -> I32:
        """The best named donor of these droplets, but for those most like doublets."""
        found = self.hypotheses
        named = np.where(found.donors[:, :, 0] < found.n_named, found.log_likelihood, -np.inf)
        kinds = found.classes == SINGLET, found.mixed
        one, two = (named.max(axis=1, where=kind, initial=-1e30) for kind in kinds)
        # Those with the most soup are the most like doublets, so only plain ones are left out.
        odds = np.where(cell, two - one, np.inf)
        least = np.quantile(odds[cell], 1 - 2 * params.MOST_DOUBLETS) if cell.any() else 0
        taken = odds < max(params.DECISIVE / 2, least)
        return np.where(taken, self._best(named, SINGLET)[:, 0], self.singlet_donor)

    def moved_from(self, before: "Identities") -> float:
        """The share of the cells whose class changed."""
        return float(
            np.abs(self.p_class - before.p_class).sum()
            / 2
            / (before.p_class[:, SINGLET:].sum() + 1e-9)
        )

    @property
    def singlet_weights(self) -> F64:
        """Weighed, not called: to leave out uncertain singlets would cut off the tail of rho."""
        first, second = self.best_cells.T
        named = (second < 0) & (first < max(self.hypotheses.n_named, 1))
        return np.where(named, self.p_class[:, SINGLET], 0)

    @property
    def rho_weights(self) -> F64:
        """How far each droplet counts for the prior of rho and the levels: all but sure doublets.

        Those with the most soup are the most like doublets, and their curves allow for both.
        """
        named = self.best_cells[:, 0] < max(self.hypotheses.n_named, 1)
        cell, single = 1 - self.p_class[:, EMPTY], self.p_class[:, SINGLET]
        return np.asarray(named * np.minimum(cell, single / (1 - params.CALL_POSTERIOR)))
