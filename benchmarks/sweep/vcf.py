"""What the user knows of a random pool's donors."""

from dataclasses import dataclass

import numpy as np

from ambiscope.base.counts import CERTAIN, Counts, Genotypes
from ambiscope.base.counts_file import select_sites
from ambiscope.base.settings import Settings
from benchmarks.sweep.plans import Plan
from benchmarks.sweep.sources import KnownPool


@dataclass(frozen=True)
class UserInput:
    pool: KnownPool  # at the VCF's sites
    genotypes: Genotypes | None
    settings: Settings
    wrong: float  # the largest share of a donor's given genotypes that is wrong

    @property
    def counts(self) -> Counts:
        return self.pool.counts


def user_input(plan: Plan, pool: KnownPool) -> UserInput:
    rng, kind = np.random.default_rng([plan.seed, 1]), plan.genotypes
    if kind == "absent":
        return UserInput(pool, None, Settings(pool_size=plan.donors), 0)
    listed, copies = np.arange(plan.donors), pool.copies
    chance, kept = rng.random(copies.shape), np.ones(len(copies), np.bool_)
    if kind == "wrong":
        other = np.where(copies == 1, 2 * rng.integers(2, size=copies.shape), 1)
        copies = np.where(chance < 0.02 + 0.13 * plan.fault, other, copies)
    elif kind == "lost":
        copies = np.where(chance < 0.1 + 0.4 * plan.fault, 0, copies)
    elif kind == "no reference":
        copies = np.where(copies == 0, -1, copies)
    elif kind == "few sites":
        kept = chance[:, 0] < 0.3 * 0.1**plan.fault
    elif kind == "few donors":
        listed = np.sort(rng.permutation(listed)[1 + int(plan.fault * plan.donors / 2) :])
    if kind in ("lost", "no reference"):  # such a VCF lists only what was seen
        kept = (copies > 0).any(axis=1)
    true, copies = pool.copies[kept], copies[kept][:, listed]
    wrong = (
        ((copies != true[:, listed]) & (copies >= 0) & (true[:, listed] >= 0)).mean(axis=0).max()
    )
    given = (copies[..., None] == range(3)) * np.uint8(CERTAIN)
    genotypes = Genotypes(tuple(pool.names[donor] for donor in listed), np.ascontiguousarray(given))
    counts = select_sites(pool.counts, kept)
    at_sites = KnownPool(counts, pool.droplets, pool.names, true, pool.soup_share)
    return UserInput(at_sites, genotypes, Settings(), float(wrong))
