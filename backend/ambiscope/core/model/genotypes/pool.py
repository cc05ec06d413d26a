"""The donors and the soup as far as they are known."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, U8, Array, Bool
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.alleles.histogram import TERMS
from ambiscope.core.model.alleles.ratios import LEFT_OUT, AlleleModel
from ambiscope.core.model.genotypes.base_errors import PHRED_ERROR, measure_errors
from ambiscope.core.model.genotypes.posterior import learn
from ambiscope.core.model.genotypes.prior import GenotypePrior, with_ancestry
from ambiscope.core.model.genotypes.soup_shares import SoupAlleles, fit_shares, share_errors
from ambiscope.core.model.params import WRONG_GENOTYPES
from ambiscope.core.model.rho.grid import RHO


@dataclass(frozen=True)
class DonorPool:
    """Donors are columns: the genotyped ones, the learned ones, and last the ungenotyped one.

    That one stands for anyone else, and has the population's allele frequencies.
    """

    prior: GenotypePrior
    error: F32
    empties: SoupAlleles
    fraction: F32
    het: F32
    soup_share: F64
    soup_centre: F64  # the prior mean of the shares
    member_of: I32
    held_out: F32
    leaky: Bool

    @classmethod
    def of(cls, given: U8, cells: BaseCalls, empties: BaseCalls) -> Self:
        prior, (n_sites, n_genotyped, _) = GenotypePrior.of(given), given.shape
        fraction, het = prior.alleles(n_genotyped + 1)
        error = measure_errors(cells.qualities + empties.qualities)
        soup = SoupAlleles.tally(empties, error)
        shares = centre = _equal_shares(n_genotyped)
        for _ in range(3):
            weights = soup.weighted(fraction @ shares.astype(np.float32))
            shares = fit_shares(fraction, *weights, centre)
        nobody, held_out = np.full(len(cells.n_molecules), -1, np.int32), np.empty((0, 2), "f4")
        leaky = np.zeros(n_sites, np.bool_)
        return cls(prior, error, soup, fraction, het, shares, centre, nobody, held_out, leaky)

    @property
    def n_named(self) -> int:
        return len(self.soup_share) - 1

    @property
    def learned(self) -> I64:
        return np.arange(self.prior.n_genotyped, self.n_named)

    @cached_property
    def soup(self) -> F32:
        """Equation 4."""
        return self.fraction @ self.soup_share.astype(np.float32)

    @cached_property
    def model(self) -> AlleleModel:
        soup, shares = np.where(self.leaky, LEFT_OUT, self.soup), self.soup_share.astype(np.float32)
        rest = self.error, self.member_of, self.held_out
        return AlleleModel(self.fraction, self.het, soup, shares, *rest, True)

    def model_for_others(self, modalities: list[int], n_droplets: int) -> AlleleModel:
        """For another set of calls. No droplet is held out of the genotypes."""
        nobody = np.full(n_droplets, -1, np.int32)
        return self.model._replace(error=self.error[modalities], member_of=nobody)

    def model_as_given(self) -> AlleleModel:
        """As the ambimux paper has it: Phred scores and genotypes at face value."""
        n, fraction = self.prior.n_genotyped, self.fraction.copy()
        fraction[:, :n] = self.prior.alleles(n)[0]
        error = np.maximum(PHRED_ERROR / (1 - 2 * PHRED_ERROR), 1e-7).astype(np.float32)
        return self.model._replace(
            fraction=fraction,
            soup=fraction @ self.model.soup_share,
            error=np.tile(error, (len(self.error), 1)),
            member_of=np.where(self.member_of < n, np.int32(-1), self.member_of),
            dependent=False,
        )

    def genotypes(self, sites: Array, donors: Array) -> F32:
        """[site, donor, copies]: the posterior."""
        het = self.het[sites][:, donors]
        two = self.fraction[sites][:, donors] - het / 2
        return np.stack([1 - het - two, het, two], axis=2, dtype=np.float32).clip(0, 1)

    def scale_error(self, cell_share: F64) -> float:
        """For equation 24: the relative error of every rho, from that of the soup's shares."""
        errors = share_errors(self.fraction, self.empties.weighted(self.soup)[0])
        return float(np.linalg.norm(cell_share * (errors + 1e-9) / (1 - self.soup_share + 1e-9)))

    def contrast(self, found: BaseCalls) -> F32:
        """Per donor: how unlike the soup their alleles are, where anyone else's are at about 1."""
        sites = self.best_sites(found)
        gap = np.abs(self.fraction[sites] - self.soup[sites, None]).sum(axis=0)
        return np.asarray(gap / (self.soup[sites] @ (1 - self.soup[sites]) + 1e-9))

    def updated(self, found: BaseCalls, donor: I32, rho: F64, threads: int) -> Self:
        """After learning from droplets that are singlets of `donor`, or of nobody at -1."""
        prior, before = self.prior, self.model._replace(member_of=donor, soup=self.soup)
        after, if_wrong = learn(found, prior, before, rho, threads)
        # The likelihood of the share wrong has the form of equation 1, at rho = 1 - that share.
        wrong = RHO[np.argmax((if_wrong @ TERMS)[:, ::-1] - RHO / WRONG_GENOTYPES, axis=1)]
        wrong[prior.n_genotyped :] = 0
        weight, weighted = (part * ~after.leaky for part in self.empties.weighted(self.soup))
        weight, weighted = weight + after.soup_weight, weighted + after.soup_sum
        return replace(
            self,
            prior=prior._replace(wrong=wrong),
            fraction=after.fraction,
            het=after.het,
            soup_share=fit_shares(after.fraction, weight, weighted, self.soup_centre),
            member_of=donor,
            held_out=after.held_out,
            leaky=after.leaky,
        )

    def best_sites(self, found: BaseCalls) -> I64:
        return found.best_sites[~self.leaky[found.best_sites]]

    def with_ancestry(self, found: BaseCalls, origins: F32) -> Self:
        given = with_ancestry(self.prior, origins, self.fraction, self.best_sites(found))
        return replace(self, prior=self.prior._replace(given=given))

    def with_learned(self, kept: Array, n_new: int = 0) -> Self:
        """With only the `kept` ones of its learned donors, and `n_new` blank ones."""
        old = np.r_[: self.prior.n_genotyped, kept].astype(np.int64)
        columns = np.append(old, [self.n_named] * (n_new + 1))
        number = np.full(self.n_named + 2, -1, np.int32)
        number[old] = np.arange(len(old))
        shares = self.soup_share[columns]
        shares[len(old) :] = (shares[-1] + 1e-3) / (n_new + 1)
        given, wrong = self.prior.given.take(columns, axis=1), self.prior.wrong[columns]
        return replace(
            self,
            prior=self.prior._replace(given=given, wrong=wrong),
            fraction=self.fraction.take(columns, axis=1),
            het=self.het.take(columns, axis=1),
            soup_share=shares / shares.sum(),
            soup_centre=_equal_shares(len(columns) - 1),
            member_of=number[self.member_of],
        )

    def with_soup_like(self, cell_share: F64, n_cells: int) -> Self:
        """With no empty droplets the cells stand in for the soup; few cells, for equal shares."""
        shares = (n_cells * cell_share + self.n_named * self.soup_centre) / (n_cells + self.n_named)
        return replace(self, soup_share=shares, soup_centre=shares)


def _equal_shares(n_named: int) -> F64:
    """Equal among the donors, with none for the ungenotyped one unless there is nobody else."""
    return np.append(np.full(n_named, 1 / max(n_named, 1)), float(n_named == 0))
