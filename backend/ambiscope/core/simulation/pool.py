"""All that is settled about a pool before its molecules are drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, I64
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.core.simulation.bases import ALWAYS, BIN_BITS, Variants
from ambiscope.core.simulation.donor_genes import pool_effects, pool_gene_names
from ambiscope.core.simulation.donors import Donors, make_donors
from ambiscope.core.simulation.droplets import (
    Load,
    SimulatedDroplets,
    count_doublets,
    make_droplets,
)
from ambiscope.core.simulation.genome import Features, Genome, gene_labels, make_genome
from ambiscope.core.simulation.links import PlantedLinks
from ambiscope.core.simulation.profiles import TrueProfiles, make_profiles, shifted
from ambiscope.core.simulation.quirks import distort_alleles, draw_imbalance
from ambiscope.core.simulation.real_cells import RealCells, read_real_cells
from ambiscope.core.simulation.scenario import Scenario
from ambiscope.core.simulation.surface import SimulatedSurface, make_surface


@dataclass(frozen=True)
class ModalityPlan:
    """All that the molecules of one modality are drawn from."""

    modality: Modality
    key: int  # seeds its molecules
    features: Features
    between: I64  # the stretches outside them, with chrM last
    profiles: TrueProfiles
    load: Load
    variants: Variants
    imbalance: F64 | None  # [gene, donor]


@dataclass(frozen=True)
class Pool:
    scenario: Scenario
    genome: Genome
    donors: Donors
    droplets: SimulatedDroplets
    plans: tuple[ModalityPlan, ...]
    real_cells: RealCells | None
    links: PlantedLinks | None = None

    @cached_property
    def surface(self) -> SimulatedSurface | None:
        return make_surface(self.scenario, self.droplets, self.plans[0].key)


def make_pool(scenario: Scenario, seed: int) -> Pool:
    # Each step has its own generator, so that an option changes no more than it must.
    for_genome, for_donors, for_droplets, *for_plans, for_links = np.random.default_rng(seed).spawn(
        4 + len(MODALITIES)
    )
    real = None
    if scenario.source_matrix:
        real = read_real_cells(scenario.source_matrix, scenario.nuclei + count_doublets(scenario))
    ids, names = (real.ids, real.names) if real else gene_labels(scenario.genes)
    genome = make_genome(scenario, for_genome, ids, pool_gene_names(scenario, names))
    donors = make_donors(scenario, for_donors, genome)
    droplets = make_droplets(scenario, for_droplets, donors, real.depths if real else None)
    plans = tuple(
        make_plan(scenario, rng, modality, genome, donors, droplets.loads[modality], real)
        for modality, rng in zip(MODALITIES, for_plans, strict=True)
        if modality in scenario.made
    )
    links = None
    if scenario.links:
        shares = {plan.modality: plan.profiles.cell_types.mean(axis=0) for plan in plans}
        links = PlantedLinks.of(scenario.links, for_links, genome, shares)
    return Pool(scenario, genome, donors, droplets, plans, real, links)


def make_plan(
    scenario: Scenario,
    rng: Generator,
    modality: Modality,
    genome: Genome,
    donors: Donors,
    load: Load,
    source: RealCells | TrueProfiles | None,
) -> ModalityPlan:
    """Without a `source` of profiles, they are drawn."""
    key = int(rng.integers(2**62))
    features = genome.features(modality)
    mito = genome.on("chrM", features.spans[:, 0])
    if isinstance(source, RealCells):
        unchanged = np.zeros(len(mito))
        no_types = np.empty((0, len(mito)))
        profiles = TrueProfiles(
            no_types, source.soup, shifted(scenario, rng, source.soup), unchanged
        )
    elif source:
        profiles = source
    else:
        effects = pool_effects(scenario, features.names) if modality == "rna" else None
        profiles = make_profiles(scenario, rng, modality, mito, donors, effects)

    imbalance = None
    alt_chance = donors.haplotypes.reshape(len(donors.position), -1) * np.uint8(ALWAYS)
    if scenario.allele_quirks:
        alt_chance = distort_alleles(rng, modality, genome, donors, profiles.soup)
        if modality == "rna":
            imbalance = draw_imbalance(rng, len(mito), scenario.donors)

    end = genome.starts[-1]
    variants = Variants(
        position=np.append(donors.position, end + 1),
        first_in_bin=np.searchsorted(donors.position, np.arange(0, end + 1, 1 << BIN_BITS)).astype(
            np.int32
        ),
        ref=donors.ref,
        alt=donors.alt,
        alt_chance=np.ascontiguousarray(alt_chance),
        error=round(scenario.base_error * 2**16),
    )
    between = genome.between(features)
    return ModalityPlan(modality, key, features, between, profiles, load, variants, imbalance)
