"""Which learned donors are somebody else than the other donors, their doublets or the soup."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from ambiscope.base.arrays import I64, Array, Bool
from ambiscope.core.model import params
from ambiscope.core.model.alleles.shortlist import rival_likelihoods
from ambiscope.core.model.demux.identities import SINGLET
from ambiscope.core.model.genotypes.likeness import Likeness, as_doublet, as_hybrid
from ambiscope.core.model.genotypes.pedigree import is_hybrid_of
from ambiscope.core.model.genotypes.pool import Parents
from ambiscope.core.model.genotypes.prior import FREE, given_alleles
from ambiscope.core.model.sources import AlleleSource

_LIKE_KIN = (1 - params.KIN) / 2  # of a stranger's wrong genotypes: halfway to a sibling's


def distinct_donors(
    source: AlleleSource, pool_size: int, misfit: I64, spared: ArrayLike = ()
) -> I64:
    """The learned donors who have cells and are nobody else, the largest first.

    `misfit` holds the `misfits` from before they were learned. The `spared` need no evidence.
    """
    found, pool, evidence = source.identities, source.pool, _Evidence(source)
    called = evidence.called
    # One who is mostly the partner in doublets is only standing in for the soup.
    cells = found.cell_share * found.p_class[:, SINGLET:].sum()
    enough = (evidence.singlets > cells / 4) & (called >= params.LEAST_DONOR_CELLS)
    kept = list(range(pool.prior.n_genotyped))
    order = np.lexsort([-evidence.singlets, pool.prior.hybrid])  # a hybrid needs its parents
    for donor in order[np.isin(order, pool.learned)]:
        expected = np.count_nonzero(called[kept]) < pool_size
        margin = 0 if expected else params.DECISIVE / (1 if pool_size else 2)
        sure = expected or 2 * called[donor] > evidence.singlets[donor]
        # Under heavy soup most of anybody's cells are in doubt, but not for one rival's sake.
        sure = sure or (called[donor] > 2 * params.FEW and not evidence.shares_cells(donor))
        gone = misfit[called[misfit] < params.LARGE_SHARE * called[donor]]
        if np.isin(donor, spared) or (
            enough[donor] and sure and evidence.is_new(donor, kept, margin, gone)
        ):
            kept.append(donor)
    while pool_size and np.count_nonzero(called[kept]) > pool_size:
        # Cell types can make one person look like two kin, which the pool's size then rules out.
        free = np.setdiff1d(pool.learned, np.append(pool.prior.parents[kept], spared))
        pairs = [(d, o) for n, d in enumerate(kept) if d in free for o in kept[:n]]
        alike = [evidence.likeness.kinship(donor, other) for donor, other in pairs]
        if max(alike, default=0) <= 0:
            break
        kept.remove(pairs[np.argmax(alike)][0])
    return np.array(kept[pool.prior.n_genotyped :], np.int64)


def best_in_doubt(source: AlleleSource, kept: I64) -> I64:
    """Of several learned donors who have too many doubtful cells, the one with most sure ones."""
    evidence, failed = _Evidence(source), np.setdiff1d(source.pool.learned, kept)
    in_doubt = evidence.singlets > np.maximum(2 * evidence.called, params.LEAST_DONOR_CELLS)
    failed = failed[(in_doubt & ~source.pool.prior.hybrid)[failed]]
    best = failed[np.argsort(-evidence.called[failed], kind="stable")[: int(len(failed) > 1)]]
    return np.asarray(best[evidence.called[best] >= params.FEW])


def confirmed_donors(source: AlleleSource, pool_size: int) -> I64:
    """The learned donors who stay once the features have shown more of the doublets and the soup.

    A large donor needs only a singlet: without them, their cells would take another's name.
    """
    found, prior, learned = source.identities, source.pool.prior, source.pool.learned
    large = learned[found.cell_share[learned] > params.LARGE_SHARE]
    large = np.intersect1d(large, found.singlet_donor)
    if len(large) == len(learned):
        return learned
    spared = np.union1d(large, prior.parents[large])
    # By now a misfit has lost their cells, so any genotyped donor may have been one.
    return np.sort(distinct_donors(source, pool_size, np.arange(prior.n_genotyped), spared))


def misfits(source: AlleleSource) -> I64:
    """Genotyped donors whose cells fit the VCF so badly that they may all be a relative's."""
    n, donor = source.pool.prior.n_genotyped, source.identities.likely_donor
    enough = np.bincount(donor[donor >= 0], minlength=n)[:n] >= params.FEW
    fitted = source.pool.fit.level[:n] >= 0
    return np.flatnonzero(enough & fitted & (source.pool.fit.unlike[:n] >= _LIKE_KIN))


def usurpers(before: AlleleSource, after: AlleleSource) -> I64:
    """Learned donors who took over cells that the VCF fits too well for them to be a relative's.

    Where a VCF has lost many calls, genotypes that are learned afresh fit its donor's cells better.
    """
    old, new = before.identities.likely_donor, after.identities.likely_donor
    n, found, evidence = before.pool.prior.n_genotyped, list[int](), _Evidence(after)
    for donor in np.unique(old[(old >= 0) & (old < n)]):
        now = np.bincount(new[(old == donor) & (new >= 0)], minlength=n)
        heir = int(now.argmax())
        if heir >= n and now[donor] < params.LARGE_SHARE * now.sum():
            # The donor's earlier cells were chosen for fitting them, or were mixed with others'.
            renamed = np.where(new == heir, donor, new).astype(np.int32)
            fit = after.pool.with_priors(after.data.calls, renamed, after.rho, held=True).fit
            if fit.unlike[donor] < _LIKE_KIN and not evidence.shown_apart(heir, donor):
                found.append(heir)
    return np.setdiff1d(found, np.flatnonzero(after.pool.prior.missing_parent)).astype(np.int64)


def hybrid_seeds(source: AlleleSource) -> list[tuple[Parents, I64]]:
    """Doublets of two inbred donors that may be cells of their hybrid, whose alleles they have."""
    evidence, seeds = _Evidence(source), []
    pairs = source.identities.pairs_by_alleles
    for pair, n in zip(
        *np.unique(pairs[pairs[:, 0] >= 0], axis=0, return_counts=True), strict=True
    ):
        theirs = (pairs == pair).all(axis=1)
        if n >= params.LEAST_DONOR_CELLS and evidence.is_hybrid(theirs, pair):
            seeds.append(((int(pair[0]), int(pair[1])), np.flatnonzero(theirs)))
    return seeds


@dataclass(frozen=True)
class _Evidence:
    source: AlleleSource

    @cached_property
    def sites(self) -> I64:
        return self.source.pool.best_sites(self.source.data.calls)

    @cached_property
    def singlets(self) -> Array:
        found = self.source.identities
        return np.bincount(found.best_cells[:, 0], found.singlet_weights, len(found.cell_share))

    @cached_property
    def called(self) -> I64:
        found = self.source.identities
        return np.bincount(found.singlet_donor + 1, minlength=len(found.cell_share) + 1)[1:]

    @cached_property
    def likeness(self) -> Likeness:
        pool, calls = self.source.pool, self.source.data.calls
        members = self.sites, pool.member_of, pool.n_named
        return Likeness(pool, self.sites, calls.tally(*members), calls.coverage(*members))

    def _is_one_of(self, donor: int, others: ArrayLike, presumed: bool = False) -> bool:
        least = -params.DECISIVE * presumed
        alike = (o for o in np.asarray(others) if self.likeness.odds(donor, [o]) > least)
        return any(not self._is_parent(donor, other) for other in alike)

    def shown_apart(self, donor: int, named: int) -> bool:
        """Whether they are two, by descent or by the cells that the `named` donor has kept.

        Anybody's cells half fit the genotypes of one who makes most of the soup.
        """
        unlike = self.likeness.odds_by_calls(donor, named) < -params.DECISIVE
        return unlike or self._is_parent(donor, named)

    def _is_parent(self, donor: int, child: int) -> bool:
        """Whether the VCF shows `child` as the hybrid of this learned donor and another.

        The hybrid has every allele of a parent, who may therefore pass for them.
        """
        pool = self.source.pool
        if child >= pool.prior.n_genotyped:
            return False
        sites = self.sites[pool.prior.given[self.sites, child].any(axis=1)]
        own = given_alleles(pool.prior.given[sites, child : child + 1])[0][:, 0]
        fraction, hets = pool.fraction[sites].T, pool.het[sites].sum(axis=0)
        return any(
            is_hybrid_of(own, fraction[donor], fraction[mate], hets[donor] + hets[mate])
            for mate in pool.learned[self.called[pool.learned] >= params.LEAST_DONOR_CELLS]
        )

    def is_new(self, donor: int, kept: list[int], margin: float, gone: I64) -> bool:
        """`margin` is the log ratio by which their median cell must fit them best.

        The `gone` are no rivals for it: their cells together rule them out, where no one cell can.
        """
        source, found, pool = self.source, self.source.identities, self.source.pool
        theirs = (found.best_cells[:, 0] == donor) & (found.singlet_weights > 0.5)
        if pool.prior.hybrid[donor]:
            pair = pool.prior.parents[donor]
            if not np.isin(pair, kept).all() or self._is_one_of(donor, np.setdiff1d(kept, pair)):
                return False
            # A hybrid of the same two is there already.
            if np.isin(pool.model.parents[kept], pair).all(axis=1).any():
                return False
            odds = self.odds_of_one_cell(theirs, pair)
            return min(odds, self.likeness.over_parents(donor, pair)) > params.DECISIVE
        scores = source.scores[theirs].sum(axis=(0, 1))
        closest = np.array(sorted(kept, key=lambda each: -scores[each]), np.int64)
        if pool.prior.missing_parent[donor]:  # few reads at a site cannot tell them from the hybrid
            twice = self._is_one_of(donor, closest[pool.prior.missing_parent[closest]])
            return not twice and self._fit_best(donor, theirs, closest[:2], margin)
        if self._is_one_of(donor, closest[: params.SHORTLIST], margin > 0):
            return False
        if len(pair := closest[:2]) == 2:
            odds = self.odds_of_one_cell(theirs, pair)
            if odds < 0 and self.likeness.odds(donor, pair, as_doublet) > 0:
                return False
            if self.inbred(pair) and self.likeness.odds(donor, pair, as_hybrid) > 0:
                return odds > params.DECISIVE
        return self._fit_best(donor, theirs, closest[~np.isin(closest, gone)][:2], margin)

    def _fit_best(self, donor: int, theirs: Bool, pair: I64, margin: float) -> bool:
        """Whether their cells are likelier than as soup, as one of `pair`, or as both."""
        source, pool = self.source, self.source.pool
        rivals = np.full((len(theirs), 3), -1, np.int32)
        rivals[theirs, : 1 + len(pair)] = [donor, *pair]
        fits = rival_likelihoods(source.data.calls, pool.model, rivals, source.prior)[theirs]
        # Under heavy soup no cell says much, and a share of what it says is enough.
        soup, enough = 0.0, margin * min(max(float(np.median(fits[:, 0])) / params.DECISIVE, 0), 1)
        if max(pool.soup_share[donor], source.identities.cell_share[donor]) > 0.5:
            # They may be the soup themselves, or many people who could not be told apart.
            many = self.likeness.blended(donor) and not pool.prior.missing_parent[donor]
            soup, enough = params.DECISIVE / 2 - margin if many else -np.inf, margin
        gain = fits[:, 0] - fits[:, 1:].max(axis=1, initial=soup)
        # Their prior was fitted to these same cells, which costs what Schwarz's criterion says.
        n_calls = self.likeness.calls[donor].sum()
        cost = (FREE.sum() + pool.prior.n_genotyped) / 2 * np.log1p(n_calls)
        return bool(np.median(gain) > enough and gain.sum() > cost * (margin > 0))

    def shares_cells(self, donor: int) -> bool:
        """Whether their members may well hold a cell of one other donor, as a copy's seem to."""
        found, mine = self.source.identities, self.source.identities.likely_donor == donor
        donors, chances = found.hypotheses.donors[mine], found.posterior[mine]
        others = np.setdiff1d(np.arange(self.source.pool.n_named), donor)
        held = [chances[(donors == other).any(axis=2)].sum() for other in others]
        return bool(max(held, default=0) > params.LARGE_SHARE * mine.sum())

    def inbred(self, pair: Array) -> bool:
        """Whether two donors are mostly homozygous where they differ. People seldom are."""
        one, other = np.moveaxis(self.source.pool.genotypes(self.sites, pair), 1, 0)
        opposite = one[:, 0] @ other[:, 2] + one[:, 2] @ other[:, 0]
        return bool(2 * opposite > len(one) - (one * other).sum())

    def is_hybrid(self, droplets: Bool, pair: Array) -> bool:
        """Real doublets are among a hybrid's droplets, and some doublets look like one cell."""
        ratio = np.exp(self.source.identities.two_cells.log_ratio[droplets])
        few = params.LARGE_SHARE
        by_features = np.log((few * ratio + 1 - few) / ((1 - few) * ratio + few)).sum()
        odds = self.odds_of_one_cell(droplets, pair) + by_features
        return bool(odds > params.DECISIVE and self.inbred(pair))

    def odds_of_one_cell(self, droplets: Bool, pair: Array) -> float:
        """Equation 43: the log odds against doublets, by these droplets' number and depth."""
        found, choice = self.source.identities, self.source.data.droplets
        depth, n = np.log1p(choice.depth[choice.tested]), np.count_nonzero(droplets)
        shares = self.singlets[pair] / (self.singlets[pair].sum() + n + 1e-9)
        most = 2 * shares.prod() * (self.singlets[pair].sum() + n)  # as many doublets as singlets
        too_many = n * np.log(n / (most + 1)) - n + most if n > most + 1 else 0
        if len(parents := depth[np.isin(found.singlet_donor, pair)]) < 2:
            return too_many
        # Depths are taken as log-normal, and two cells to have twice the molecules.
        excess = np.mean(depth[droplets]) - parents.mean()
        return float(too_many + n * np.log(2) * (np.log(2) / 2 - excess) / (parents.var() + 1e-9))
