"""A pool as the counting of its BAMs would give it, with no files in between."""

from dataclasses import replace
from functools import partial

import numpy as np

from ambiscope.base.arrays import I32, I64, Array, Bool, starts_of
from ambiscope.base.counts import (
    ALT,
    CERTAIN,
    OTHER,
    REF,
    Counts,
    FeatureCounts,
    Genotypes,
    ModalityCounts,
    Molecules,
    Sites,
)
from ambiscope.base.modalities import TRAITS
from ambiscope.base.settings import CountSettings
from ambiscope.core.jit import lean_kernel
from ambiscope.core.simulation.bases import LETTERS, Variants, first_site, site_call
from ambiscope.core.simulation.molecules import batches, draw_molecules
from ambiscope.core.simulation.pool import ModalityPlan, Pool, make_pool
from ambiscope.core.simulation.scenario import Scenario
from ambiscope.core.simulation.tally import (
    MITOCHONDRIAL,
    join_features,
    join_starts,
    tally_droplets,
    tally_features,
)
from ambiscope.core.simulation.truth import Truth, make_truth
from ambiscope.core.threads import map_threads

_MIN_QUALITY = CountSettings().min_base_quality


def simulate_counts(
    scenario: Scenario, seed: int, *, own_counts: bool = False, threads: int = 1
) -> tuple[Counts, Genotypes, Truth]:
    """The counts under default settings, the VCF's genotypes at their sites, and the truth.

    With `own_counts` the truth also holds each droplet's feature counts without the soup.
    """
    return count_pool(make_pool(scenario, seed), own_counts, threads)


def count_pool(
    pool: Pool, own_counts: bool = False, threads: int = 1
) -> tuple[Counts, Genotypes, Truth]:
    modalities, tallies, own = {}, {}, {}
    for plan in pool.plans:
        work = partial(_count_batch, pool, plan, own_counts)
        calls, features, tally, own_parts = zip(
            *map_threads(work, batches(pool, plan), threads), strict=True
        )
        tallies[plan.modality] = np.concatenate(tally)
        modalities[plan.modality] = ModalityCounts(
            _join_molecules(calls),
            join_features(features),
            total=plan.load.molecules.sum(axis=1, dtype=np.int32),
            mitochondrial=tallies[plan.modality][:, MITOCHONDRIAL].astype(np.int32),
        )
        if own_counts:
            own[plan.modality] = join_features(own_parts)

    covered = np.zeros(len(pool.donors.position), np.bool_)
    for counted in modalities.values():
        covered[counted.molecules.site] = True
    new_index = np.cumsum(covered, dtype=np.int32) - 1
    for counted in modalities.values():
        counted.molecules.site[:] = new_index[counted.molecules.site]

    copies = pool.donors.listed_copies[covered]
    genotypes = Genotypes(pool.donors.listed, (copies[..., None] == range(3)) * np.uint8(CERTAIN))
    truth = make_truth(pool, tallies)
    truth = replace(truth, genotypes=truth.genotypes[covered], own_counts=own)
    surface = pool.surface.features if pool.surface else None
    counts = Counts(pool.droplets.barcodes, _sites(pool, covered), modalities, surface)
    return counts, genotypes, truth


def _count_batch(
    pool: Pool, plan: ModalityPlan, own_counts: bool, batch: range
) -> tuple[Molecules, FeatureCounts, I64, FeatureCounts | None]:
    molecules = draw_molecules(pool, plan, batch)
    features = partial(tally_features, molecules, batch, plan.features)
    return (
        _call_bases(molecules, batch, plan.variants),
        features(layers=TRAITS[plan.modality].layers),
        tally_droplets(molecules, batch, pool.genome.starts[-2]),
        features(layers=1, own_only=True) if own_counts else None,
    )


def _call_bases(molecules: Array, batch: range, variants: Variants) -> Molecules:
    calls = np.empty((len(molecules), 4), np.int32)
    while (n := _fill_calls(molecules, variants, _MIN_QUALITY, calls)) > len(calls):
        calls = np.empty((n, 4), np.int32)
    molecule, site, allele, quality = calls[:n].T
    firsts = np.flatnonzero(np.diff(molecule, prepend=-1))
    covering = molecules.take(molecule[firsts])
    return Molecules(
        start=starts_of(np.bincount(covering["droplet"] - batch.start, minlength=len(batch))),
        feature=covering["feature"].copy(),
        layer=covering["layer"].copy(),
        call_start=np.append(firsts, n),
        site=site.copy(),
        allele=allele.astype(np.uint8),
        quality=quality.astype(np.uint8),
    )


@lean_kernel
def _fill_calls(molecules: Array, variants: Variants, min_quality: int, calls: I32) -> int:
    """Rows of molecule, site, allele and quality. Returns how many there are, room or not."""
    position, first_in_bin, ref, alt, alt_chance, error = variants
    n = 0
    for i in range(len(molecules)):
        molecule = molecules[i]
        gap_start = molecule["start"] + molecule["block"]
        gap_end = gap_start + molecule["gap"]
        end = gap_end + molecule["block2"]
        site = first_site(position, first_in_bin, molecule["start"])
        while position[site] < end:
            if not gap_start <= position[site] < gap_end:
                chance = alt_chance[site, 2 * molecule["donor"] + molecule["haplotype"]]
                base, quality = site_call(
                    molecule["key"], site, ref[site], alt[site], chance, error
                )
                if quality >= min_quality:
                    if n < len(calls):
                        calls[n, 0] = i
                        calls[n, 1] = site
                        calls[n, 2] = (
                            REF if base == ref[site] else ALT if base == alt[site] else OTHER
                        )
                        calls[n, 3] = quality
                    n += 1
            site += 1
    return n


def _join_molecules(parts: tuple[Molecules, ...]) -> Molecules:
    def joined(field: str) -> Array:
        arrays = [getattr(part, field) for part in parts]
        return join_starts(arrays) if field.endswith("start") else np.concatenate(arrays)

    return Molecules(**{field: joined(field) for field in vars(parts[0])})


def _sites(pool: Pool, covered: Bool) -> Sites:
    donors = pool.donors
    contig, position = pool.genome.locate(donors.position[covered])
    return Sites(
        pool.genome.contigs,
        contig.astype(np.int32),
        position.astype(np.int32),
        LETTERS[donors.ref[covered]],
        LETTERS[donors.alt[covered]],
    )
