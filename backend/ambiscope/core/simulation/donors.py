"""The donors: their true haplotypes, their shares of the pool, and what the VCF says of them."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, I8, I64, U8, Bool
from ambiscope.core.simulation.bases import reference_bases
from ambiscope.core.simulation.genome import MITO_LENGTH, Genome
from ambiscope.core.simulation.scenario import Scenario

UNKNOWN = -1
# Common SNPs, of which about two in a kilobase are polymorphic among eight donors.
_SNPS_PER_BASE = 2.25e-3
_RAREST = 0.05
_CROSSOVERS = 70


@dataclass(frozen=True)
class Donors:
    names: tuple[str, ...]  # of the pool
    cell_share: F64
    soup_share: F64
    male: Bool
    diseased: Bool

    position: I64  # per SNP
    ref: U8
    alt: U8
    frequency: F64  # of ALT, in the population
    haplotypes: Bool  # [SNP, donor, 2]: carries ALT

    listed: tuple[str, ...]  # the VCF's samples
    listed_copies: I8  # [SNP, sample]: copies of ALT as the VCF has them, or UNKNOWN
    listed_male: Bool


def make_donors(scenario: Scenario, rng: Generator, genome: Genome) -> Donors:
    pooled, people = scenario.donors, scenario.donors + scenario.extra_donors
    position = _positions(scenario, rng, genome)
    frequency = draw_frequencies(rng, len(position))
    haplotypes = np.empty((len(position), people, 2), np.bool_)
    for person in range(people):
        haplotypes[:, person] = rng.random((len(position), 2), np.float32) < frequency[:, None]
    if scenario.inbred:
        haplotypes[:, :, 1] = haplotypes[:, :, 0]
    if scenario.hybrid:
        haplotypes[:, pooled - 1] = haplotypes[:, :2, 0]
    if scenario.sibling:
        _make_sibling(rng, haplotypes[:, pooled - 1], haplotypes[:, 0])
    male = (np.arange(people) % 2 == 1) & scenario.allele_quirks
    if scenario.allele_quirks:
        _make_haploid(genome, position, haplotypes, male)
    if not scenario.sites_only:
        polymorphic = haplotypes.any(axis=(1, 2)) & ~haplotypes.all(axis=(1, 2))
        position, frequency = position[polymorphic], frequency[polymorphic]
        haplotypes = haplotypes[polymorphic]

    names = _names(rng, pooled, people)
    listed = np.r_[: pooled - scenario.missing_donors, pooled:people]
    listed = listed[:0] if scenario.sites_only else listed[np.argsort(np.array(names)[listed])]
    copies = _miscall(rng, alt_copies(haplotypes[:, listed]), scenario.wrong_genotypes)
    if scenario.allele_quirks:
        copies[np.ix_(genome.on("chrY", position), ~male[listed])] = UNKNOWN

    cell_share, soup_share = draw_shares(scenario, rng)
    ref = reference_bases(position)
    return Donors(
        names=tuple(names[:pooled]),
        cell_share=cell_share,
        soup_share=soup_share,
        male=male[:pooled],
        diseased=(np.arange(pooled) >= pooled / 2) & scenario.disease,
        position=position,
        ref=ref,
        # Two in three are transitions.
        alt=ref ^ rng.choice(np.array([2, 2, 2, 2, 1, 3], np.uint8), len(ref)),
        frequency=frequency,
        haplotypes=haplotypes[:, :pooled],
        listed=tuple(names[person] for person in listed),
        listed_copies=copies,
        listed_male=male[listed],
    )


def draw_shares(scenario: Scenario, rng: Generator) -> tuple[F64, F64]:
    """Each pooled donor's share of the cells, and of the soup."""
    shares = np.geomspace(scenario.skew, 1, scenario.donors)
    shares /= shares.sum()
    return shares, rng.permutation(shares) if scenario.independent_soup else shares


def alt_copies(haplotypes: Bool) -> I8:
    return np.add(haplotypes[:, :, 0], haplotypes[:, :, 1], dtype=np.int8, order="C")


def _positions(scenario: Scenario, rng: Generator, genome: Genome) -> I64:
    end = genome.starts[-2] + MITO_LENGTH * scenario.allele_quirks
    positions = np.cumsum(rng.geometric(_SNPS_PER_BASE, int(end * _SNPS_PER_BASE * 1.1) + 100))
    return positions[: np.searchsorted(positions, end)]


def draw_frequencies(rng: Generator, sites: int) -> F64:
    """The neutral spectrum, whose density is 1 / frequency, cut down to common SNPs."""
    return np.exp(rng.uniform(np.log(_RAREST), np.log(1 - _RAREST), sites))


def _names(rng: Generator, pooled: int, people: int) -> list[str]:
    """The pool comes first, but its names do not give it away among a cohort's."""
    order = rng.permutation(people) + 1
    numbers = [*sorted(order[:pooled]), *order[pooled:]]
    return [f"donor{number:0{len(str(people))}}" for number in numbers]


def _make_sibling(rng: Generator, sibling: Bool, of: Bool) -> None:
    """Each parent gave both the same haplotype along every other stretch between crossovers."""
    for parent in range(2):
        crossovers = np.sort(rng.integers(len(of), size=_CROSSOVERS))
        shared = (np.searchsorted(crossovers, np.arange(len(of))) + rng.integers(2)) % 2 == 0
        sibling[shared, parent] = of[shared, parent]


def _make_haploid(genome: Genome, position: I64, haplotypes: Bool, male: Bool) -> None:
    x, y, mito = (genome.on(contig, position)[:, None] for contig in ("chrX", "chrY", "chrM"))
    haploid = ((x | y) & male) | mito
    haplotypes[haploid, 1] = haplotypes[haploid, 0]
    haplotypes[y & ~male] = False  # their reads on Y are strays from X


def _miscall(rng: Generator, copies: I8, share: float) -> I8:
    """Put a share of the genotypes off by one copy, as arrays and imputation do."""
    wrong = rng.choice(copies.size, rng.binomial(copies.size, share), replace=False)
    copies.flat[wrong] = np.where(copies.flat[wrong] == 1, 2 * rng.integers(2, size=len(wrong)), 1)
    return copies
