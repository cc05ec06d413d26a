"""Who is in the pool, from alleles and depth alone: steps 2 and 3 of the order of fitting."""

from dataclasses import dataclass, replace

import numpy as np

from ambiscope.base.arrays import F32, I32, I64
from ambiscope.base.progress import Progress
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import SINGLET
from ambiscope.core.model.genotypes.discovery import Suspects, missing_parents_cells
from ambiscope.core.model.genotypes.distinct import (
    best_in_doubt,
    distinct_donors,
    hybrid_seeds,
    misfits,
    usurpers,
)
from ambiscope.core.model.genotypes.partition import Partition
from ambiscope.core.model.genotypes.pool import NO_PARENTS, DonorPool, Parents
from ambiscope.core.model.rho.grid import BROAD, RHO, broad
from ambiscope.core.model.sources import AlleleData, AlleleSource


@dataclass(frozen=True)
class DonorSearch:
    data: AlleleData
    pool_size: int  # 0 where it is not given
    progress: Progress
    with_features: AlleleSource | None = None  # a call whose priors and evidence later calls keep

    def found(self, pool: DonorPool) -> AlleleSource:
        """This comes before the VCF's genotypes are refined, which would bend them to kin's."""
        if not pool.n_named:
            pool = pool.with_priors_only(self.data.calls, self.data.threads)
        found = self._called(pool, BROAD)
        strangers = found.identities.cell_share[-1] * found.identities.p_class[:, SINGLET:].sum()
        data = replace(self.data, strangers=float(strangers))
        return replace(self, data=data)._searched(replace(found, data=data))

    def _searched(self, found: AlleleSource) -> AlleleSource:
        any_named = found.pool.n_named > 0
        found = self._with_people(found, missing_parents_cells(found))
        suspects = Suspects.of(found, self.pool_size)
        doubtful = suspects.many_unnamed or not found.identities.plausible
        if any_named:
            if not (doubtful or suspects.kin or hybrid_seeds(found)):
                return found
            suspects = Suspects.of(found := self._with_fitted_priors(found), self.pool_size)
        for _ in range(params.MOST_ROUNDS):
            seeds, level = self._seeds(suspects, doubtful or suspects.many_unnamed)
            if not seeds:
                break
            start = replace(found, prior=broad(level)) if level > found.prior @ RHO else found
            before, found = found, self._grown(start, seeds) or found
            if len(found.pool.learned) <= len(before.pool.learned):
                break
            suspects, doubtful = Suspects.of(found, self.pool_size), False
        merged = Suspects.of(found, self.pool_size).merged() if self.pool_size else []
        return self._with_people(found, merged)

    def _with_people(self, found: AlleleSource, people: list[I64]) -> AlleleSource:
        seeds = [(NO_PARENTS, droplets) for droplets in people]
        return (self._grown(found, seeds) if seeds else None) or found

    def with_hybrids(self, found: AlleleSource) -> AlleleSource | None:
        """With those whom only the features of `found` tell from doublets; None for nobody."""
        search = replace(self, with_features=found)
        return search._grown(found, seeds) if (seeds := hybrid_seeds(found)) else None

    def _grown(self, found: AlleleSource, seeds: list[tuple[Parents, I64]]) -> AlleleSource | None:
        """With the seeds who turn out to be somebody new; None if none does."""
        pool, donor = found.pool, found.identities.singlet_donor.copy()
        for new, (_, droplets) in enumerate(seeds, pool.n_named):
            donor[droplets] = new
        grown = self.settled(pool.with_learned(pool.learned, [s[0] for s in seeds]), donor, found)
        is_new = grown.pool.learned >= pool.n_named
        # Copies of one person share out their cells, and one may pass until it has them all.
        while True:
            kept = distinct_donors(grown, self.pool_size, misfits(found))
            kept = kept[~np.isin(kept, usurpers(found, grown))]
            # If all of the copies failed, their cells would take somebody else's name.
            if not self.pool_size:
                kept = np.append(kept, best_in_doubt(grown, kept))
            if not (is_new := is_new[kept - pool.prior.n_genotyped]).any():
                return None
            fewer = self._called(grown.pool.with_learned(kept), grown.prior)
            if len(kept) == len(grown.pool.learned):
                return fewer
            grown = self.settled(fewer.pool, fewer.identities.likely_donor, fewer)

    def settled(self, pool: DonorPool, donor: I32, found: AlleleSource) -> AlleleSource:
        """Learn genotypes and call droplets in turn, from these singlets."""
        calls, threads, moved = self.data.calls, self.data.threads, np.inf
        chance = np.ones(len(donor))
        rho = found.rho_as(np.where(donor == found.identities.likely_donor, donor, -1))
        pool = pool.updated(calls, donor, rho, threads)
        for step in range(params.MOST_ROUNDS):
            self.progress("Learning genotypes", step / params.MOST_ROUNDS)
            pool = pool.with_priors(calls, donor, rho).updated(calls, donor, rho, threads, chance)
            found = self._called(pool, pool.prior_of_rho(donor))
            (old_donor, old_rho, old_moved), pool = (donor, rho, moved), found.pool
            rho = found.rho_as(donor := found.identities.likely_donor)
            chance = found.identities.membership
            moved = (donor != old_donor).sum() / max((donor >= 0).sum(), 1)
            drift = (rho - old_rho)[donor >= 0].sum(axis=0)
            # Droplets with little evidence never stop moving, but then they no longer move less.
            calm = moved < params.SETTLED or moved > old_moved - params.SETTLED / 2
            if calm and np.abs(drift).max() <= params.SETTLED * (donor >= 0).sum():
                break
        return found

    def _called(self, pool: DonorPool, prior: F32) -> AlleleSource:
        """`prior` is that of rho for as long as the features give none."""
        if self.with_features:
            return self.with_features.called_again(pool)
        return AlleleSource.called(self.data, pool, prior)

    def _seeds(self, suspects: Suspects, doubtful: bool) -> tuple[list[tuple[Parents, I64]], float]:
        """Also gives the strangers' rho."""
        strangers = suspects.strangers() if doubtful else Partition([], 0)
        donor, kin = suspects.source.identities.likely_donor, suspects.kin
        kin = kin or [np.flatnonzero(donor == each) for each in misfits(suspects.source)]
        seeds = [(NO_PARENTS, droplets) for droplets in (*kin, *strangers.people)]
        return seeds + hybrid_seeds(suspects.source), strangers.level * bool(strangers.people)

    def _with_fitted_priors(self, first: AlleleSource) -> AlleleSource:
        """Under heavy soup or a poor VCF, singlets first pass for doublets or for other people.

        So start again with all of them as singlets, and fit the soup, the prior of rho and the
        VCF's mistakes.
        """
        calls, threads, found = self.data.calls, self.data.threads, first
        for _ in range(params.MOST_ROUNDS):
            donor, most = found.identities.nearest_donor, found.pool.soup_share[:-1] > 0.5
            if most.any():  # the soup fits their own cells better than wrong genotypes do
                donor = np.where(found.deep_empties, np.int32(most.argmax()), donor)
            rho = found.rho_as(donor)
            pool = found.pool.with_priors(calls, donor, rho)
            pool = pool.updated(calls, donor, pool.at_levels(donor, rho), threads)
            pool = pool.with_priors_only(calls, threads)
            before, found = found, self._called(pool, pool.prior_of_rho(donor))
            were, unnamed = (each.identities.cell_share[-1] for each in (before, found))
            others = unnamed > max(0.5, were - params.NOTABLE_SHARE)
            if others or found.prior @ RHO > 1 - params.NOTABLE_RHO:
                return first  # they are other people after all
            drift = abs((found.prior - before.prior) @ RHO)
            if max(found.identities.moved_from(before.identities), drift) < params.SETTLED:
                break
        return found if unnamed <= 0.5 else first
