"""What the libraries of a simulated study have in common, and each library's pool."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.core.simulation.donor_genes import with_sex_genes, with_sex_names
from ambiscope.core.simulation.donors import Donors, draw_shares, make_donors
from ambiscope.core.simulation.droplets import make_droplets
from ambiscope.core.simulation.genome import Genome, gene_labels, make_genome
from ambiscope.core.simulation.pool import Pool, make_plan
from ambiscope.core.simulation.profiles import DonorEffects, make_profiles
from ambiscope.core.simulation.study_design import Design, make_design
from ambiscope.core.simulation.study_scenario import StudyScenario

_SHARED, _OF_LIBRARY, _OF_TYPES, _OF_PERSON = range(4)  # streams of random numbers


@dataclass(frozen=True)
class Cohort:
    scenario: StudyScenario
    seed: int
    genome: Genome
    people: Donors
    design: Design

    @property
    def library_names(self) -> list[str]:
        count = self.scenario.libraries
        return [f"pool{number:0{len(str(count))}}" for number in range(1, count + 1)]


def make_cohort(scenario: StudyScenario, seed: int) -> Cohort:
    for_genome, for_people, for_design = np.random.default_rng([seed, _SHARED]).spawn(3)
    ids, names = gene_labels(scenario.genes)
    genome = make_genome(scenario, for_genome, ids, with_sex_names(names))
    # Without the checks of a study, which takes no pool with missing donors.
    everyone = scenario.model_copy(
        update={
            "donors": scenario.people + scenario.strangers,
            "missing_donors": scenario.strangers,
        }
    )
    people = make_donors(everyone, for_people, genome)
    return Cohort(scenario, seed, genome, people, make_design(scenario, for_design))


def library_pool(cohort: Cohort, library: int) -> Pool:
    design, people = cohort.design, cohort.people
    rng = np.random.default_rng([cohort.seed, _OF_LIBRARY, library])
    pooled = rng.permutation(design.pooled[library])
    ambient = cohort.scenario.disease_ambient if library % 2 else None
    scenario = cohort.scenario.model_copy(
        update={"donors": len(pooled), "ambient": ambient or cohort.scenario.ambient}
    )
    cell_share, soup_share = draw_shares(scenario, rng)
    donors = replace(
        people,
        names=tuple(people.names[person] for person in pooled),
        cell_share=cell_share,
        soup_share=soup_share,
        male=people.male[pooled],
        diseased=design.diseased[pooled] & scenario.disease,
        haplotypes=people.haplotypes[:, pooled],
    )
    droplets = make_droplets(scenario, rng, donors, None)
    plans = []
    for m in scenario.made:
        mito = cohort.genome.on("chrM", cohort.genome.features(m).spans[:, 0])
        same_everywhere = np.random.default_rng([cohort.seed, _OF_TYPES, MODALITIES.index(m)])
        effects = _effects(cohort, m, pooled.tolist(), rng)
        profiles = make_profiles(scenario, same_everywhere, m, mito, donors, effects)
        load = droplets.loads[m]
        plans.append(make_plan(scenario, rng, m, cohort.genome, donors, load, profiles))
    return Pool(scenario, cohort.genome, donors, droplets, tuple(plans), None)


def _effects(cohort: Cohort, m: Modality, pooled: list[int], rng: Generator) -> DonorEffects:
    scenario, names = cohort.scenario, cohort.genome.features(m).names

    def of_person(person: int) -> F64:
        own = np.random.default_rng([cohort.seed, _OF_PERSON, MODALITIES.index(m), person])
        return own.lognormal(0, scenario.donor_variation, len(names))

    factor = np.array([of_person(person) for person in pooled])
    factor *= rng.lognormal(0, scenario.library_variation, len(names))
    return with_sex_genes(factor, names, cohort.design.male[pooled])
