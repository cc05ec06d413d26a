"""The one source of molecules, for counts and BAMs alike: a batch of droplets at a time."""

from itertools import pairwise
from typing import assert_never

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, I64, Array
from ambiscope.base.modalities import TRAITS
from ambiscope.core.jit import lean_kernel
from ambiscope.core.simulation.chance import draw, pick, uniform
from ambiscope.core.simulation.droplets import FIRST, NOBODY, SOUP
from ambiscope.core.simulation.placing import ELSEWHERE, ON_MITO, place_atac, place_rna
from ambiscope.core.simulation.pool import ModalityPlan, Pool
from ambiscope.core.simulation.quirks import skew_haplotypes

MOLECULE = np.dtype(
    [
        ("key", np.int64),  # seeds all that is random about it
        ("start", np.int64),
        ("droplet", np.int32),
        ("serial", np.int32),  # its number within the droplet
        ("feature", np.int32),  # or OUTSIDE
        ("gap", np.int16),
        ("block", np.uint8),
        ("block2", np.uint8),
        ("origin", np.uint8),
        ("donor", np.uint8),
        ("haplotype", np.uint8),
        ("layer", np.uint8),
        # Set on the copies that stand for its reads.
        ("copy", np.uint16),
        ("mate", np.uint8),
        ("fault", np.uint8),
    ],
    align=True,
)

_BATCH = 400_000
_SPLICED_OWN, _SPLICED_SOUP = 0.4, 0.6
_CYTOPLASM = 0.5  # the share of such a nucleus's own RNA that looks like soup
_IN_PEAKS_NUCLEUS, _IN_PEAKS_EMPTY = (4, 6), (1, 9)


def batches(pool: Pool, plan: ModalityPlan) -> list[range]:
    """Runs of droplets that take about the same memory."""
    molecules = plan.load.molecules
    reads = molecules.sum(axis=1) * round(pool.scenario.reads_per_molecule)
    # A nucleus may need a profile of its own.
    cost = np.cumsum(reads + (molecules[:, FIRST] > 0) * len(plan.features.ids) // 8)
    edges = np.searchsorted(cost, np.arange(_BATCH, cost[-1], _BATCH)).tolist()
    return [range(*run) for run in pairwise(sorted({0, *edges, len(cost)}))]


def draw_molecules(pool: Pool, plan: ModalityPlan, batch: range) -> Array:
    """The molecules of these droplets, in the droplets' order."""
    rng = np.random.default_rng([plan.key, batch.start])
    rows = slice(batch.start, batch.stop)
    counts = plan.load.molecules[rows]
    molecules = np.zeros(counts.sum(), MOLECULE)
    profiles, profile_of = _profiles(pool, plan, rng, rows)
    _draw(
        molecules,
        plan.key,
        batch.start,
        counts,
        pool.droplets.donor[rows],
        np.cumsum(pool.donors.soup_share)[None],
        np.cumsum(profiles, axis=1),
        profile_of,
        *_destinations(pool, plan, rng, rows),
        pool.real_cells is not None,
    )

    between = plan.between
    sums = np.cumsum(np.diff(between[:-1])[:, 0], dtype=np.float64)[None]
    if plan.modality == "rna":
        spliced = np.tile([_SPLICED_OWN, _SPLICED_OWN, _SPLICED_SOUP], (len(counts), 1))
        spliced[pool.droplets.cytoplasm[rows], :SOUP] += _CYTOPLASM * (_SPLICED_SOUP - _SPLICED_OWN)
        place_rna(molecules, spliced, pool.genome.exons, between, sums, batch.start)
    elif plan.modality == "atac":
        taken_by = np.full(1 << 18, NOBODY, np.int32)
        read_length = pool.scenario.atac_read_length
        place_atac(molecules, read_length, plan.features.spans, between, sums, taken_by)
    else:
        assert_never(plan.modality)
    if plan.imbalance is not None:
        skew_haplotypes(rng, molecules, pool.genome, plan.imbalance)
    return molecules


def _profiles(pool: Pool, plan: ModalityPlan, rng: Generator, rows: slice) -> tuple[F64, I64]:
    """Weights [profile, feature], and the profile of each [droplet, origin]."""
    scenario, droplets, profiles = pool.scenario, pool.droplets, plan.profiles
    present = droplets.donor[rows] != NOBODY
    cell_type = droplets.cell_type[rows][present]
    if pool.real_cells:
        own, which = pool.real_cells.counts_of(cell_type), np.arange(len(cell_type))
    else:
        diseased = (cell_type == 0) & pool.donors.diseased[droplets.donor[rows][present]]
        own, which = profiles.cell_types, np.where(diseased, scenario.cell_types, cell_type)
        if scenario.cell_variation or scenario.cytoplasm_share or profiles.effects or pool.links:
            own, which = own[which], np.arange(len(which))
        if profiles.effects:
            own = profiles.effects.on(own, droplets.donor[rows][present])
        if scenario.cytoplasm_share and plan.modality == "rna":
            kept = droplets.cytoplasm[rows][np.nonzero(present)[0]]
            own[kept] += _CYTOPLASM * (profiles.soup - own[kept])
        if scenario.cell_variation:
            own *= rng.standard_gamma(scenario.cell_variation**-2, own.shape, np.float32)
        if pool.links:
            row, nucleus = np.nonzero(present)
            activity = pool.links.activity(rows.start + row, nucleus)
            own[:, pool.links.features[plan.modality]] *= activity

    profile_of = np.zeros((len(present), 3), np.int64)
    profile_of[:, SOUP] = present[:, FIRST]
    profile_of[:, :SOUP][present] = 2 + which
    return np.vstack([profiles.soup, profiles.soup_in_nuclei, own]), profile_of


def _destinations(pool: Pool, plan: ModalityPlan, rng: Generator, rows: slice) -> tuple[F64, F64]:
    """The chance of a feature for each [droplet, origin], and of bare chrM for each origin."""
    scenario = pool.scenario
    empty = pool.droplets.donor[rows, FIRST] == NOBODY
    if not TRAITS[plan.modality].mostly_outside:
        return np.full((len(empty), 3), 1 - scenario.intergenic_share), np.zeros(3)

    # In the paper a droplet has one in-peak share for all its fragments, own or ambient. So a
    # nucleus has the same ambient fraction inside and outside peaks.
    of_soup = rng.beta(*_IN_PEAKS_EMPTY, len(empty))
    of_droplet = np.where(empty, of_soup, rng.beta(*_IN_PEAKS_NUCLEUS, len(empty)))
    in_peaks = [of_droplet, of_droplet, of_soup if scenario.soup_outside_peaks else of_droplet]
    mito = np.full(3, scenario.mito_share, np.float64)
    if scenario.soup_mito_share is not None:
        mito[SOUP] = scenario.soup_mito_share
    return np.column_stack(in_peaks), mito


@lean_kernel
def _draw(
    molecules: Array,
    plan_key: int,
    first: int,
    counts: I64,
    donors: Array,
    soup_donor_sums: F64,
    profile_sums: F64,
    profile_of: I64,
    feature_chance: F64,
    mito_chance: F64,
    verbatim: bool,
) -> None:
    """With `verbatim`, a nucleus's profile holds counts, and it gets just those molecules."""
    i = 0
    for row in range(len(counts)):
        droplet_key = draw(plan_key, first + row)
        serial = 0
        for origin in range(3):
            for k in range(counts[row, origin]):
                key = draw(droplet_key, serial)
                if uniform(key, 0) < mito_chance[origin]:
                    feature = ON_MITO
                elif uniform(key, 1) < feature_chance[row, origin]:
                    quantile = uniform(key, 2)
                    if verbatim and origin != SOUP:
                        quantile = (k + 0.5) / counts[row, origin]
                    feature = pick(profile_sums, profile_of[row, origin], quantile)
                else:
                    feature = ELSEWHERE
                molecule = molecules[i]
                molecule["key"] = key
                molecule["droplet"] = first + row
                molecule["serial"] = serial
                molecule["feature"] = feature
                molecule["origin"] = origin
                molecule["haplotype"] = draw(key, 3) & 1
                if origin == SOUP:
                    molecule["donor"] = pick(soup_donor_sums, 0, uniform(key, 4))
                else:
                    molecule["donor"] = donors[row, origin]
                serial += 1
                i += 1
