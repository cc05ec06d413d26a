"""How many of their genotypes a learned donor shares with other donors."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from operator import itemgetter

import numpy as np
from numpy.typing import ArrayLike

from ambiscope.base.arrays import F32, F64, I32, I64, Array
from ambiscope.core.model import params
from ambiscope.core.model.genotypes.pool import DonorPool
from ambiscope.core.model.genotypes.prior import child, hardy_weinberg, pooled
from ambiscope.core.model.rho.grid import normalised

# From some donors' genotypes as [donor, site, copies], those that another donor might have.
Blend = Callable[[Array], Array]
_FIRST, _SECOND = itemgetter(0), itemgetter(1)
_ALLELES = np.array([[2, 0], [1, 1], [0, 2]])  # [copies, REF | ALT]
# ALT fractions of the soup, each as likely as the next under Jeffreys' prior.
_SOUPS = np.sin(np.arange(1, 16, 2) * np.pi / 32) ** 2


def as_hybrid(genotypes: Array) -> Array:
    return child(*genotypes @ np.arange(3) / 2)


def as_doublet(genotypes: Array) -> Array:
    """Where two cells differ in type, a gene may be of either or of both."""
    return np.asarray((as_hybrid(genotypes) + genotypes.sum(axis=0)) / 3)


@dataclass(frozen=True)
class Likeness:
    pool: DonorPool
    sites: I64
    calls: I32  # [donor, site, REF | ALT]: the members' sampled calls, and last everyone else's
    coverage: I32  # [donor, site]: the number of all their calls

    def odds(self, donor: int, others: ArrayLike, blend: Blend = _FIRST) -> float:
        """Equation 14: the log odds that a donor has the blend of `others`, and is not just kin."""
        return _log_odds(self._gains(donor, others, blend), self._most_shared(donor), params.KIN)

    def odds_by_calls(self, donor: int, other: int) -> float:
        """The same from their members' calls alone, whatever a VCF says of either."""
        # Where the other has no call, the donor would be compared with the VCF's frequencies.
        gains = self._gains_in_any_soup(donor, other)[self.calls[other].any(axis=1)]
        return _log_odds(gains, self._most_shared(donor), params.KIN)

    def over_parents(self, donor: int, pair: ArrayLike) -> float:
        """The log odds of a hybrid's genotypes against either parent's, who has most of them."""
        each = (self._gains(donor, pair, blend) for blend in (as_hybrid, _FIRST, _SECOND))
        hybrid, *parents = (_log_odds(gains, self._most_shared(donor), 0) for gains in each)
        return hybrid - max(parents)

    def kinship(self, donor: int, other: int) -> float:
        """The log odds that two donors share more of their genotypes than kin do."""
        gains = self._gains(donor, [other], _FIRST)
        return _log_odds(gains, (1 + params.KIN) / 2, params.KIN / 2)

    def blended(self, donor: int) -> bool:
        """Whether their own ALT fractions lie between the genotypes' as often as at a half."""
        deep = self.calls[donor].sum(axis=1) >= 2 * params.FEW
        (ref, alt), (foreign, own) = self.calls[donor][deep].T, self._line(donor)
        fraction = ((alt / (ref + alt) - foreign[deep]) / own).clip(0, 1)
        quarters = np.bincount(np.rint(4 * np.minimum(fraction, 1 - fraction)).astype(int), None, 3)
        return bool(quarters[1] > quarters[2] + params.NOTABLE_SHARE * deep.sum())

    def _most_shared(self, donor: int) -> float:
        """Cells that were chosen for their alleles share some of their soup too, by chance."""
        return float(1 - min(params.WRONG_GENOTYPES + self._levels[donor], params.USUAL_RHO))

    def _gains(self, donor: int, others: ArrayLike, blend: Blend) -> F64:
        """Per site: the donor's likelihood under the blend of `others`, over anyone's, less 1."""
        prior, theirs = self.pool.prior, np.asarray(others)
        # A learned donor's prior holds this donor's calls, which would then predict themselves.
        by_descent = (prior.hybrid | prior.missing_parent)[theirs]
        anew = np.flatnonzero((theirs >= prior.n_genotyped) & ~by_descent)
        if len(anew) == len(theirs) == 1:
            return self._gains_in_any_soup(donor, theirs[0])
        rest = self._calls_without([donor, *theirs[anew]])
        genotypes = self.pool.genotypes(self.sites, theirs).swapaxes(0, 1)
        for place in anew:
            genotypes[place] = normalised(np.log(self._anyone(rest) * self._reads(theirs[place])))
        # Where the rest are few, even strangers are alike, as they share the unknown frequency.
        copies = genotypes[anew].sum(axis=0) @ _ALLELES
        reads, anyone = self._reads(donor), self._anyone(rest + copies)
        ratio = (reads * (blend(genotypes) + 1e-6)).sum(axis=1) / (reads * anyone).sum(axis=1)
        return np.asarray((ratio - 1) * self._expressed[[donor, *theirs]].prod(axis=0))

    def _gains_in_any_soup(self, donor: int, other: int) -> F64:
        """Equation 15. The fitted soup is made of the learned donors, and may lack its true source.

        Cell types that show more of it and less of it would then seem to be two people.
        """
        rest = self._calls_without([donor, other])
        fitted, soups = self.pool.soup[self.sites, None], _SOUPS[:, None, None]
        prior = soups**fitted * (1 - soups) ** (1 - fitted) * self._anyone(rest)
        mine, theirs = self._reads_by_soup(donor), prior * self._reads_by_soup(other)
        both = theirs.transpose(1, 2, 0) @ mine.swapaxes(0, 1)  # [site, their copies, my copies]
        # Where the rest are few, even strangers are alike, as they share the unknown frequency.
        anyone = np.stack([self._anyone(rest + alleles) for alleles in _ALLELES], axis=1)
        return np.asarray(np.einsum("vgg->v", both) / np.einsum("vgh,vgh->v", both, anyone) - 1)

    def _reads_by_soup(self, donor: int) -> F64:
        """[soup, site, copies]: the likelihood of a donor's calls, at each site's own rho."""
        rho = self._site_rho[donor, :, None]
        p = (1 - rho) * np.arange(3) / 2 + rho * _SOUPS[:, None, None]
        log = _log_likelihood(self.calls[donor], p)
        return np.asarray(np.exp(log - log.max(axis=0).max(axis=1)[:, None]).clip(1e-87))

    def _calls_without(self, donors: list[int]) -> I32:
        return np.asarray(self.calls.sum(axis=0) - self.calls[donors].sum(axis=0))

    def _anyone(self, alleles: Array) -> Array:
        """[site, copies] of people among whom these REF and ALT alleles were seen."""
        prior, least = self.pool.prior, params.LEAST_FREQUENCY
        frequency = pooled(alleles, prior.frequency[self.sites]).clip(least, 1 - least)
        return np.column_stack(hardy_weinberg(frequency, prior.outbred))

    def _reads(self, donor: int) -> F32:
        """[site, copies]: the likelihood of a donor's calls."""
        foreign, own = self._line(donor)
        p = foreign[:, None] + own * np.arange(3) / 2
        return normalised(_log_likelihood(self.calls[donor], p))

    def _line(self, donor: int) -> tuple[F32, float]:
        """Equation 9: the ALT fraction of a donor's calls, as a line in their own."""
        share, rho = self.pool.soup_share[donor], self._levels[donor]
        others = self.pool.soup[self.sites] - share * self.pool.fraction[self.sites, donor]
        return rho * others, float(1 - rho + rho * share)

    @cached_property
    def _levels(self) -> F64:
        return np.nan_to_num(self.pool.fit.level)

    @cached_property
    def _expressed(self) -> F64:
        """[donor, site]: the own share of their calls, over its usual value and at most 1."""
        own = 1 - self._rho_by_site(self.calls.sum(axis=2))
        return np.asarray((own / (1 - self._levels[:, None])).clip(0, 1))

    @cached_property
    def _site_rho(self) -> F64:
        """From all calls, since the sampled ones level out how strongly a gene is expressed."""
        return self._rho_by_site(self.coverage)

    def _rho_by_site(self, calls: I32) -> F64:
        """[donor, site]: a gene that is off in some cells has few calls, all of them soup."""
        usual = np.outer(calls.sum(axis=1), calls.sum(axis=0)) / calls.sum()
        return np.asarray(np.minimum(self._levels[:, None] * (usual + 1) / (calls + 1), 1))


def _log_likelihood(calls: I32, alt_fraction: Array) -> Array:
    """Of calls as [site, REF | ALT], at ALT fractions as [..., site, copies]."""
    p = alt_fraction.clip(params.ALLELE_BIAS / 2, 1 - params.ALLELE_BIAS / 2)
    return np.asarray(calls[:, 1:] * np.log(p) + calls[:, :1] * np.log1p(-p))


def _log_odds(gains: F64, more: float, less: float) -> float:
    """Of having some genotypes at `more` of the sites, and not at `less`."""
    return float((np.log1p(more * gains) - np.log1p(less * gains)).sum())
