"""The donors and the soup as far as they are known."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import F32, F64, I32, I64, U8, Array, Bool
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.alleles.ratios import LEFT_OUT, AlleleModel
from ambiscope.core.model.genotypes.base_errors import PHRED_ERROR, measure_errors
from ambiscope.core.model.genotypes.imbalance import imbalanced
from ambiscope.core.model.genotypes.pedigree import hybrids_parents
from ambiscope.core.model.genotypes.posterior import learn
from ambiscope.core.model.genotypes.prior import GenotypePrior, hardy_weinberg, site_blocks
from ambiscope.core.model.genotypes.prior_fit import DonorFit, MemberCalls
from ambiscope.core.model.genotypes.soup_shares import (
    Evidence,
    SoupAlleles,
    fit_shares,
    like_levels,
    refit_shares,
    share_errors,
    unnamed_as_in_cells,
)
from ambiscope.core.model.params import ALLELE_BIAS, NOTABLE_RHO, OUTLIER_SHARE, USUAL_RHO
from ambiscope.core.model.rho.grid import broad

Parents = tuple[int, int]
NO_PARENTS = (-1, -1)


@dataclass(frozen=True)
class DonorPool:
    """Donors are columns: the genotyped ones, the learned ones, and last the ungenotyped one.

    That one stands for anyone else, and has the population's allele frequencies.
    """

    prior: GenotypePrior
    measured_error: F32  # [modality, Phred]: of a base that is neither REF nor ALT
    empties: SoupAlleles
    fraction: F32
    het: F32
    soup_share: F64
    soup_centre: F64  # the prior mean of the shares
    member_of: I32
    held_out: F32
    leaky: Bool
    by_allele: tuple[F32, F32]  # `fraction` and `het` as the calls see them: see `AlleleModel`
    fit: DonorFit
    sites: I64  # the best covered
    soup_precision: F64 | float = 0.0  # of the shares, from the members' foreign alleles
    swaps: float = 1  # how much commoner a swap of REF and ALT is
    imbalanced: Array = field(default_factory=lambda: np.empty(0, int))  # sites; they are leaky
    assumed_soup: F32 | None = None  # under which these genotypes were learned

    @classmethod
    def of(cls, given: U8, cells: BaseCalls, empties: BaseCalls) -> Self:
        nobody, sites = np.full(len(cells.n_molecules), -1, np.int32), cells.best_sites
        prior, (n_sites, n_genotyped, _) = _first_prior(given, cells), given.shape
        fraction, het = (np.empty((n_sites, n_genotyped + 1), np.float32) for _ in range(2))
        for rows in site_blocks(given):
            fraction[rows, :-1], het[rows, :-1] = prior.alleles(rows)
        fraction[:, -1] = prior.frequency
        het[:, -1] = hardy_weinberg(prior.frequency, prior.outbred)[1]
        error = measure_errors(cells.qualities + empties.qualities)
        soup = SoupAlleles.tally(empties, error)
        shares = centre = _equal_shares(n_genotyped)
        for _ in range(3):
            weights = soup.weighted(fraction @ shares.astype(np.float32))
            shares = fit_shares([(fraction, *weights)], centre)
        held_out, leaky = np.empty((0, 2), "f4"), np.zeros(n_sites, np.bool_)
        learned = nobody, held_out, leaky, (fraction, het), DonorFit.unknown(n_genotyped + 1)
        return cls(prior, error, soup, fraction, het, shares, centre, *learned, sites)

    @property
    def n_named(self) -> int:
        return len(self.soup_share) - 1

    @property
    def learned(self) -> I64:
        return np.arange(self.prior.n_genotyped, self.n_named)

    @cached_property
    def error(self) -> F32:
        return np.asarray(np.minimum(self.measured_error * self.swaps, PHRED_ERROR[0]), np.float32)

    @cached_property
    def soup(self) -> F32:
        """Equation 4."""
        return self.fraction @ self.soup_share.astype(np.float32)

    @cached_property
    def _parents(self) -> I32:
        """Of the genotyped hybrids too. Their parents' genotypes give the phase of theirs."""
        n, known = self.prior.n_genotyped, self.prior.given[self.sites].max(2, initial=0) > 0
        theirs = hybrids_parents(self.fraction[self.sites, :n], self.het[self.sites, :n], known)
        return np.vstack([theirs, self.prior.parents[n:]])

    def _model(self, fraction: F32, het: F32) -> AlleleModel:
        shares = self.soup_share.astype(np.float32)
        soup = np.where(np.resize(self.leaky, len(het)), LEFT_OUT, fraction @ shares)
        rest = self.error, self.member_of, self.held_out, self._parents
        return AlleleModel(fraction, het, soup, shares, *rest, True)

    @cached_property
    def model(self) -> AlleleModel:
        return self._model(*self.by_allele)

    def model_for_others(self, modalities: list[int], n_droplets: int) -> AlleleModel:
        """For another set of calls. No droplet is held out of the genotypes."""
        nobody, model = np.full(n_droplets, -1, np.int32), self._model(self.fraction, self.het)
        return model._replace(error=self.error[modalities], member_of=nobody)

    def model_as_given(self) -> AlleleModel:
        """As the ambimux paper has it: Phred scores and genotypes at face value."""
        n, fraction = self.prior.n_genotyped, self.model.fraction.copy()
        for sites in site_blocks(self.prior.given):
            fraction.reshape(-1, *self.fraction.shape)[:, sites, :n] = self.prior.alleles(sites)[0]
        error = np.maximum(PHRED_ERROR / (1 - 2 * PHRED_ERROR), 1e-7).astype(np.float32)
        return self.model._replace(
            fraction=fraction,
            soup=fraction @ self.model.soup_share,
            error=np.tile(error, (len(self.error), 1)),
            member_of=np.where(self.member_of < n, np.int32(-1), self.member_of),
            parents=self.prior.parents,
            dependent=False,
        )

    def genotypes(self, sites: Array, donors: Array) -> F32:
        """[site, donor, copies]: the posterior."""
        het = self.het[sites][:, donors]
        two = self.fraction[sites][:, donors] - het / 2
        return np.stack([1 - het - two, het, two], axis=2, dtype=np.float32).clip(0, 1)

    def scale_errors(self) -> F64:
        """For equation 25: each donor's relative error of rho, from that of their soup share."""
        weight = self.empties.weighted(self.soup)[0]
        errors = share_errors(self.fraction, weight, self.soup_precision)
        error = (errors + 1e-9) / (1 - self.soup_share + 1e-9)
        # Rho goes as one over the others' share, so it is open upwards if that may be nothing.
        return np.asarray(error / np.maximum(1 - error**2, OUTLIER_SHARE))

    def prior_error(self, cell_share: F64, found: BaseCalls) -> float:
        """For equation 25: the error of every rho, from that of the genotypes' priors."""
        weight = cell_share * self.contrast(found) ** 2 + 1e-12
        # A learned genotype that the reads leave open rests on a prior of roughly the right spread.
        unsure = self._open_genotypes(found)
        unsure[: self.prior.n_genotyped] = 0
        errors = np.hypot(self.fit.level_error, NOTABLE_RHO * unsure)
        return float(np.average(errors, weights=weight))

    def _open_genotypes(self, found: BaseCalls) -> F64:
        """Per donor: the posterior variance of their ALT fractions, over that of anyone's."""
        sites = self.best_sites(found)
        coverage, f, s = np.diff(found.by_site[0])[sites], self.fraction[sites], self.soup[sites]
        variance = coverage @ (f * (1 - f) - self.het[sites] / 4)
        return np.asarray(variance / (coverage @ (s * (1 - s) / 2) + 1e-9))

    def contrast(self, found: BaseCalls) -> F32:
        """Per donor: how unlike the soup their alleles are, where anyone else's are at about 1."""
        sites = self.best_sites(found)
        gap = np.abs(self.fraction[sites] - self.soup[sites, None]).sum(axis=0)
        return np.asarray(gap / (self.soup[sites] @ (1 - self.soup[sites]) + 1e-9))

    def updated(
        self,
        found: BaseCalls,
        donor: I32,
        rho: F64,
        threads: int,
        chance: F64 | float = 1.0,
        expected: F64 | None = None,
    ) -> Self:
        """After learning from droplets that have this `chance` to be singlets of `donor`.

        `expected` is their rho without their own alleles, where that is known.
        """
        n, genotyped = self.n_named + 1, (donor >= 0) & (donor < self.prior.n_genotyped)
        members = np.bincount(donor[genotyped], minlength=n) / max(genotyped.sum(), 1)
        level = rho[genotyped].sum() / max(rho[genotyped].size, 1)
        feigned = NOTABLE_RHO * members @ self._open_genotypes(found) / (level + ALLELE_BIAS)
        soup = self._damped_soup(rho[donor >= 0].sum() / max(rho[donor >= 0].size, 1))
        before = self._model(self.fraction, self.het)._replace(member_of=donor, soup=soup)
        rhos = rho, rho if expected is None else expected
        after = learn(found, self.prior, before, chance + np.zeros(len(donor)), rhos, threads)
        after.leaky[self.imbalanced] = True
        after.soup_weight[:, self.imbalanced] = 0
        fraction, het = (
            np.einsum("av,avd->vd", after.mix, x) if len(x) > 1 else x[0] for x in after[:2]
        )
        weight, weighted = (part * ~after.leaky for part in self.empties.weighted(self.soup))
        in_cells = list(zip(after.fraction, after.soup_weight, after.soup_sum, strict=True))
        evidence = [(fraction, weight, weighted)], in_cells
        if not weight.any():
            evidence[0].extend(self._for_want_of_empties(donor))
        shares, precision = refit_shares(
            *evidence, self.soup_share, members, feigned, self.soup_centre
        )
        return replace(
            self,
            fraction=fraction,
            het=het,
            soup_share=self._of_parents(shares),
            soup_precision=precision,
            member_of=donor,
            held_out=after.held_out,
            leaky=after.leaky,
            assumed_soup=soup,
            by_allele=(after.fraction.reshape(-1, n), after.het.reshape(-1, n)),
        )

    def _for_want_of_empties(self, donor: I32) -> Evidence:
        members = np.bincount(donor + 1, minlength=self.n_named + 2)[1:]
        members *= (self.fit.level >= 0) & ~self.prior.hybrid
        found = [like_levels(self.fit.foreign, members, self.soup_share)]
        return [*found, unnamed_as_in_cells(self.soup_centre)] if len(self.learned) else found

    def _damped_soup(self, rho: float) -> F32:
        """All donors' genotypes make up for an error of the soup at once, and so overshoot.

        The next soup errs the other way, rho / (1 - rho) times as far. This mean cancels that.
        """
        if self.assumed_soup is None:
            return self.soup
        return self.soup + np.float32(rho) * (self.assumed_soup - self.soup)

    def _of_parents(self, shares: F64) -> F64:
        """A learned hybrid's part of the soup is just like its parents', and counts as theirs."""
        hybrid = self.prior.hybrid
        theirs = np.bincount(
            self.prior.parents[hybrid].ravel(), shares[hybrid].repeat(2) / 2, len(shares)
        )
        return np.asarray(shares * ~hybrid + theirs)

    def with_priors_only(self, found: BaseCalls, threads: int) -> Self:
        """With the same soup, and genotypes that no droplet has informed."""
        nobody, rho = np.full_like(self.member_of, -1), np.zeros(found.n_molecules.shape)
        return replace(self.updated(found, nobody, rho, threads), soup_share=self.soup_share)

    def best_sites(self, found: BaseCalls) -> I64:
        return found.best_sites[~self.leaky[found.best_sites]]

    def with_priors(self, found: BaseCalls, donor: I32, rho: F64, held: bool = False) -> Self:
        """With the priors that the singlets of `donor` show. The next update uses them."""
        sites, seen = found.best_sites, found.qualities.sum(axis=2)
        by_droplet = found.n_molecules.sum(axis=1), (found.n_molecules * rho).sum(axis=1)
        total, ambient = (np.bincount(donor + 1, n, self.n_named + 2)[1:] for n in by_droplet)
        level = ambient / np.where(total > 0, total, np.nan)
        calls = found.tally(sites, donor, self.n_named)
        error = float((seen * self.measured_error).sum() / seen.sum())
        named = calls[:-1], self.fraction[sites, :-1].T, self.soup[sites], level[:-1]
        odd = imbalanced(*named, error * self.swaps)
        sites, calls = sites[sound := ~(odd | self.leaky[sites])], calls.compress(sound, axis=1)
        known = self.fraction[sites], self.soup_share, error
        prior, fit, swaps = MemberCalls(self.prior, sites, calls, level, *known).fitted(held)
        return replace(self, prior=prior, fit=fit, swaps=swaps, imbalanced=found.best_sites[odd])

    def prior_of_rho(self, donor: I32) -> F32:
        """A broad prior around the levels of the donors of these singlets."""
        levels = self.fit.level[donor[donor >= 0]]
        return broad(max(np.nanmedian(np.append(levels, USUAL_RHO)), USUAL_RHO))

    def at_levels(self, donor: I32, rho: F64) -> F64:
        """`rho` of these singlets, scaled so that each donor's have their fitted level."""
        n, own = (
            np.bincount(donor + 1, w, len(self.fit.level) + 1)[1:]
            for w in (None, 1 - rho.mean(axis=1))
        )
        scale = np.nan_to_num(n * (1 - self.fit.level) / (own + 1e-9), nan=1)
        return np.asarray((1 - (1 - rho) * scale[donor, None]).clip(self.error.min(), 1))

    def with_learned(self, kept: Array, new: Sequence[Parents] = ()) -> Self:
        """With only the `kept` learned donors, and `new` blank ones of these parents."""
        n_new = len(new)
        old = np.r_[: self.prior.n_genotyped, kept].astype(np.int64)
        columns = np.append(old, [self.n_named] * (n_new + 1))
        number = np.full(self.n_named + 2, -1, np.int32)
        number[old] = np.arange(len(old))
        shares = self.soup_share[columns]
        shares[len(old) :] = (shares[-1] + 1e-3) / (n_new + 1)
        prior = self.prior.of_donors(columns, number)
        prior.parents[len(old) : -1] = np.reshape(new, (-1, 2))
        both = self.by_allele
        return replace(
            self,
            prior=prior,
            by_allele=(both[0].take(columns, axis=1), both[1].take(columns, axis=1)),
            fraction=self.fraction.take(columns, axis=1),
            het=self.het.take(columns, axis=1),
            soup_share=shares / shares.sum(),
            soup_centre=_equal_shares(len(columns) - 1),
            soup_precision=0.0,
            assumed_soup=None,
            member_of=number[self.member_of],
            fit=DonorFit(*(values[columns] for values in vars(self.fit).values())),
        )

    def widened(self, given: U8, covered: Bool, found: BaseCalls) -> Self:
        """At more sites, of which its own are the `covered`. It must be `updated` before use."""
        prior = self.prior._replace(given=given, frequency=_first_prior(given, found).frequency)
        prior.frequency[covered], sites = self.prior.frequency, np.flatnonzero(covered)

        def padded(values: Array) -> Array:
            wide = np.zeros((len(given), *values.shape[1:]), values.dtype)
            wide[sites] = values
            return spill.spilled(wide)

        return replace(
            self,
            prior=prior,
            empties=SoupAlleles(padded(self.empties.total), padded(self.empties.alt)),
            fraction=padded(self.fraction),
            het=padded(self.het),
            leaky=padded(self.leaky),
            sites=sites[self.sites],
            assumed_soup=None,
            imbalanced=sites[self.imbalanced],
        )

    def with_soup_like(self, cell_share: F64, n_cells: int) -> Self:
        """With no empty droplets the cells stand in for the soup; few cells, for equal shares."""
        centre = (n_cells * cell_share + self.n_named * self.soup_centre) / (n_cells + self.n_named)
        shares = self.soup_share if (self.fit.level >= 0).any() else self._of_parents(centre)
        return replace(self, soup_share=shares, soup_centre=centre)


def _first_prior(given: U8, cells: BaseCalls) -> GenotypePrior:
    """From the VCF and from the calls of all droplets together."""
    if given.shape[1]:
        nobody, sites = np.full(len(cells.n_molecules), -1, np.int32), cells.best_sites
        return GenotypePrior.of(given, (sites, cells.tally(sites, nobody, 0)[0]))
    prior = GenotypePrior.of(given)
    if len(cells.calls):
        prior.frequency[:] = cells.calls["allele"].mean()
    return prior


def _equal_shares(n_named: int) -> F64:
    """Equal among the donors, with none for the ungenotyped one unless there is nobody else."""
    return np.append(np.full(n_named, 1 / max(n_named, 1)), float(n_named == 0))
