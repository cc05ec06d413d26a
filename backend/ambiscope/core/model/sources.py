"""The two kinds of source, each as the curves of rho and the log likelihoods that it gives."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, Array, Bool
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.settings import Reads
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.alleles.likelihood import curves, maximum_likelihood, mixed_curves
from ambiscope.core.model.alleles.ratios import AlleleModel
from ambiscope.core.model.alleles.shortlist import fit_hypotheses
from ambiscope.core.model.demux.candidates import candidates
from ambiscope.core.model.demux.identities import DOUBLET, EMPTY, Identities
from ambiscope.core.model.demux.two_cells import TwoCells
from ambiscope.core.model.empties import DropletChoice, typical_depth
from ambiscope.core.model.features.allele_levels import DonorErrors, allele_levels
from ambiscope.core.model.features.calibration import FeatureModel
from ambiscope.core.model.features.clusters import Clusters
from ambiscope.core.model.features.counts import DropletFeatures
from ambiscope.core.model.features.levels import Scarcity, fit_levels, shared_error
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.model.features.projection import Projection
from ambiscope.core.model.genotypes.panel import Panel
from ambiscope.core.model.genotypes.pool import DonorPool
from ambiscope.core.model.params import LEAST_CONTRAST
from ambiscope.core.model.rho.grid import moments, normalised, updated
from ambiscope.core.model.rho.posterior import SharedError

UNGENOTYPED = "ungenotyped"


@dataclass(frozen=True)
class AlleleData:
    listed: tuple[str, ...]  # the VCF's donors
    genotyped: tuple[str, ...]  # those in the model, which are the pool's first columns
    reads: dict[Modality, Reads]
    panel: Panel
    droplets: DropletChoice
    calls: BaseCalls
    threads: int
    strangers: float = 0.0  # see `Hypotheses`


@dataclass(frozen=True)
class AlleleSource:
    data: AlleleData
    pool: DonorPool
    identities: Identities
    scores: F32  # [droplet, modality, donor], from the screen
    prior: F32  # of rho, under which the droplets were called: one for all, or as `curves`
    if_doublet: F32 | None = None  # the same in a doublet, where that is not `prior`

    @classmethod
    def called(
        cls,
        data: AlleleData,
        pool: DonorPool,
        prior: F32,
        if_empty: F64 | float = 0.0,
        two: TwoCells | None = None,
        if_doublet: F32 | None = None,
    ) -> Self:
        """With each droplet's identity. `if_empty` and `two` are the other sources' evidence."""
        priors = prior, prior if if_doublet is None else if_doublet
        hypotheses, scores = fit_hypotheses(data.calls, pool.model, priors, data.threads)
        found = replace(hypotheses, n_listed=len(data.listed), strangers=data.strangers).identify(
            data.droplets, if_empty, two
        )
        if not len(data.droplets.soup):
            pool = pool.with_soup_like(found.cell_share, len(data.droplets.tested))
        return cls(data, pool, found, scores, prior, if_doublet)

    def called_again(self, pool: DonorPool) -> Self:
        """With another pool, under the same priors and the same evidence from other sources."""
        if_empty, two = self.identities.if_empty, self.identities.two_cells
        return self.called(self.data, pool, self.prior, if_empty, two, self.if_doublet)

    @cached_property
    def curves(self) -> F32:
        """[droplet, modality, grid cell]"""
        return self._curves(self.data.calls, self.pool.model, self.prior)

    def _curves(self, calls: BaseCalls, model: AlleleModel, prior: F32 | None) -> F32:
        return mixed_curves(calls, model, *candidates(self.identities), prior, self.data.threads)

    @cached_property
    def rho(self) -> F64:
        """[droplet, modality]: the posterior mean."""
        return moments(updated(self.prior, self.curves))[0]

    @cached_property
    def deep_empties(self) -> Bool:
        """The droplets that are called empty, but are as deep as cells."""
        molecules = self.data.calls.n_molecules.sum(axis=1)
        deep = 4 * molecules > typical_depth(molecules)
        return np.asarray(deep & (self.identities.p_class[:, EMPTY] > 0.5))

    @cached_property
    def level_errors(self) -> DonorErrors:
        found = self.identities
        absolute = self.pool.prior_error(found.cell_share, self.data.calls)
        return DonorErrors(found.best_cells[:, 0].clip(0), self.pool.scale_errors(), absolute)

    def rho_as(self, donor: I32) -> F64:
        """The same, if the droplets were singlets of `donor`. At -1 it is the prior's mean."""
        found = curves(self.data.calls, self.pool.model, _as_singlets(donor), self.data.threads)
        return moments(updated(self.prior, found))[0]

    @property
    def names(self) -> Array:
        """By column of the pool, and None for -1."""
        listed, n_learned = self.data.listed, len(self.pool.learned)
        free = (f"unknown{n}" for n in range(1, n_learned + len(listed) + 1))
        learned = [name for name in free if name not in listed][:n_learned]
        return np.array([*self.data.genotyped, *learned, UNGENOTYPED, None], object)

    def curves_of(self, m: Modality, reads: Reads) -> tuple[F32, I32]:
        """Of some of a modality's molecules, and how many those are."""
        data, donors, index = self.data, self.identities.best_cells, list(self.data.reads).index(m)
        found, n_molecules = self.curves[:, index], data.calls.n_molecules[:, index]
        if reads != data.reads[m]:
            panel = replace(data.panel, chosen=[(data.panel.chosen[index][0], reads)])
            calls = panel.calls(data.droplets.tested, data.threads)
            model = self.pool.model_for_others([index], len(donors))
            prior = None
            if data.reads[m] == "all":  # these calls helped to learn genotypes and identities
                prior = self.prior if self.prior.ndim == 1 else self.prior[:, index]
                held_out = self.pool.held_out[data.calls.places_of(calls, index)]
                model = self.pool.model._replace(error=model.error, held_out=held_out)
            found = self._curves(calls, model, prior)[:, 0]
            n_molecules = calls.n_molecules[:, 0]
        # Where a donor is all but the soup, what sets them apart is mostly wrong genotypes.
        contrast = self.pool.contrast(data.calls)[donors[:, 0], None] ** 2
        # Anyone else's own alleles are unknown, and a learned hybrid's are too like the soup's.
        named = (donors[:, 0] < self.pool.n_named) & ~self.pool.prior.hybrid[donors[:, 0]]
        weight = named[:, None] * contrast / (contrast + np.float32(LEAST_CONTRAST**2))
        own = moments(normalised(found))[1] + 1e-12
        weight *= (own / (own + self.pool.fit.level_error[donors[:, 0]] ** 2))[:, None]
        return found * weight, n_molecules * named

    def paper_estimates(self, reads: list[Reads] | None = None) -> F64:
        """[droplet, modality]: the maximum of the likelihood, with everything taken as given."""
        model, data, calls = self.pool.model_as_given(), self.data, self.data.calls
        if reads and reads != list(data.reads.values()):
            chosen = [(own[0], new) for own, new in zip(data.panel.chosen, reads, strict=True)]
            calls = replace(data.panel, chosen=chosen).calls(data.droplets.tested, data.threads)
            if len(self.pool.learned):  # only their genotypes are held out here
                model = model._replace(held_out=model.held_out[data.calls.places_of(calls)])
        return maximum_likelihood(calls, model, self.identities.best_cells, data.threads)


def _as_singlets(donor: I32) -> I32:
    return np.column_stack([donor, np.full_like(donor, -1)])


@dataclass(frozen=True)
class FeatureSource:
    """One modality's genes or peaks."""

    profiles: ClusterProfiles
    projection: Projection
    scarcity: Scarcity

    @classmethod
    def of(cls, m: Modality, features: DropletFeatures, clusters: Clusters, rho: F64) -> Self:
        """`rho` is each droplet's by its alleles: the same for all, if there are none."""
        profiles = ClusterProfiles.of(features, clusters)
        scarcity = Scarcity.of(profiles, TRAITS[m].can_be_off)
        return cls(profiles, Projection.of(profiles, fit_levels(scarcity)[1], rho), scarcity)

    def model(self, alleles: AlleleSource | None, own: F32, prior: F32) -> FeatureModel:
        """Before calibration. `own` holds the alleles' curves, and `prior` is fitted to those."""
        doublet = alleles.identities.p_class[:, DOUBLET] if alleles else np.zeros(len(own))
        level, variance, reliability = self._allele_levels(alleles, own, prior)
        levels = fit_levels(self.scarcity, level, variance)
        return FeatureModel.of(self.projection, levels, doublet, reliability)

    def shared_error(self, alleles: AlleleSource | None, own: F32, prior: F32) -> SharedError:
        level, variance, _ = self._allele_levels(alleles, own, prior)
        return shared_error(self.scarcity, level, variance, self.profiles.clusters.parts)

    def _allele_levels(
        self, alleles: AlleleSource | None, own: F32, prior: F32
    ) -> tuple[F64, F64, float]:
        none = DonorErrors(np.zeros(len(own), np.int32), np.zeros(1), 0)
        error = alleles.level_errors if alleles else none
        counted = alleles.identities.rho_weights if alleles else self.profiles.clusters.members
        least = self.scarcity.p_off * self.scarcity.ceiling
        return allele_levels(own, prior, self.profiles, counted, error, least)

    @property
    def estimate_alone(self) -> F64:
        """Per droplet, with no prior and no alleles."""
        return self.projection.rho(self.profiles.clusters.parts @ fit_levels(self.scarcity)[1])
