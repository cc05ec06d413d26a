"""Genes that only some donors have: those of one sex, or of one species."""

import numpy as np

from ambiscope.base.arrays import F64, Bool
from ambiscope.core.simulation.genome import MITO_GENES
from ambiscope.core.simulation.profiles import DonorEffects
from ambiscope.core.simulation.scenario import Scenario

# Each gene's share of the molecules of a woman's cell, and of a man's. Some reads go astray.
_SEX_GENES = {"XIST": (1e-3, 2e-6), "RPS4Y1": (2e-6, 7e-4), "DDX3Y": (2e-6, 3e-4)}
_GENOMES = ("GRCh38", "mm10")


def with_sex_names(names: tuple[str, ...]) -> tuple[str, ...]:
    end = len(names) - len(MITO_GENES)
    return (*names[: end - len(_SEX_GENES)], *_SEX_GENES, *names[end:])


def with_sex_genes(factor: F64, names: tuple[str, ...], male: Bool) -> DonorEffects:
    """`factor` is per [donor, feature]."""
    factor, added = factor.copy(), np.zeros_like(factor)
    for gene in _SEX_GENES.keys() & set(names):
        at = names.index(gene)
        added[:, at] = factor[:, at] * np.take(_SEX_GENES[gene], male)
        factor[:, at] = 0
    return DonorEffects(factor, added)


def pool_gene_names(scenario: Scenario, names: tuple[str, ...]) -> tuple[str, ...]:
    """As in Cell Ranger's mixed references, a gene's name starts with its genome."""
    if scenario.two_species:
        end = len(names) - len(MITO_GENES)
        named = (f"{_GENOMES[2 * at // end]}_{name}" for at, name in enumerate(names[:end]))
        return (*named, *names[end:])
    return with_sex_names(names) if scenario.sex_genes else names


def pool_effects(scenario: Scenario, names: tuple[str, ...]) -> DonorEffects | None:
    """Every second donor is a man, or a mouse."""
    second, factor = np.arange(scenario.donors) % 2 == 1, np.ones((scenario.donors, len(names)))
    if scenario.two_species:
        for genome, lacking in zip(_GENOMES, (second, ~second), strict=True):
            factor[np.ix_(lacking, [name.startswith(genome) for name in names])] = 0
        return DonorEffects(factor, 0 * factor)
    return with_sex_genes(factor, names, second) if scenario.sex_genes else None
