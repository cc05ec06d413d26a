"""What each droplet holds: its nuclei, and how many molecules come from each and from the soup."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, I32, I64, Array, Bool, Bytes
from ambiscope.base.counts import Modality
from ambiscope.core.simulation.bases import LETTERS
from ambiscope.core.simulation.donors import Donors
from ambiscope.core.simulation.scenario import MAX_DEPTH, Ambient, Scenario

# A molecule's origin: the droplet's first or second nucleus, or the soup.
FIRST, SECOND, SOUP = 0, 1, 2
NOBODY = -1

_DEPTH_SIZE = 1.5
# The means of Beta distributions that are mixed equally. Their shapes add up to 20.
_AMBIENT_MEANS: dict[Ambient, tuple[float, ...]] = {
    "low": (0.1,),
    "medium": (0.2,),
    "high": (0.3,),
    "mixed": (0.1, 0.2, 0.3),
    "bimodal": (0.05, 0.05, 0.45),
    "half": (0.5,),
}
_AMBIENT_CONCENTRATION = 20


@dataclass(frozen=True)
class Load:
    """One modality's molecules, per droplet."""

    molecules: I64  # [droplet, origin]
    rho: F64  # the chance that each was drawn from the soup


@dataclass(frozen=True)
class SimulatedDroplets:
    """The droplets that hold a molecule, in the order of their barcodes."""

    barcodes: Bytes
    donor: I32  # [droplet, nucleus], or NOBODY
    cell_type: I32  # likewise; with a source matrix, the real cell
    cytoplasm: Bool
    loads: dict[Modality, Load]


def type_shares(scenario: Scenario) -> F64:
    types, rare = scenario.cell_types, scenario.rare_type_share
    if rare is None:
        return np.full(types, 1 / types)
    return np.append(np.full(types - 1, (1 - rare) / (types - 1)), rare)


def count_doublets(scenario: Scenario) -> int:
    return round(scenario.nuclei * scenario.doublet_share)


def make_droplets(
    scenario: Scenario, rng: Generator, donors: Donors, real_depths: I64 | None
) -> SimulatedDroplets:
    """`real_depths` are the molecules of a source matrix's cells, each of which is used once."""
    donor = _draw_donors(scenario, rng, donors.cell_share)
    if real_depths is None:
        cell_type = rng.choice(scenario.cell_types, donor.shape, p=type_shares(scenario))
    else:
        cell_type = np.zeros_like(donor)
        cell_type[donor != NOBODY] = rng.permutation(len(real_depths))[: (donor != NOBODY).sum()]
    cell_type[donor == NOBODY] = NOBODY

    size = rng.gamma(_DEPTH_SIZE, 1 / _DEPTH_SIZE, scenario.nuclei)
    balance = rng.beta(4, 4, len(donor)) if scenario.unequal_doublets else 0.5
    second_share = np.where(donor[:, SECOND] == NOBODY, 0, balance)
    loads = {}
    for modality in scenario.made:
        if real_depths is None:
            depth = _draw_depths(scenario, rng, size)
            if scenario.deep_doublets:
                more = _draw_depths(scenario, rng, size[::-1]) * (donor[:, SECOND] != NOBODY)
                depth = np.minimum(depth + more, MAX_DEPTH)
            rho = _draw_rho(scenario, rng, depth, donor, cell_type)
            molecules = _split(rng, depth, rho, second_share)
        else:
            own = np.append(real_depths, 0)[cell_type]
            depth = own.sum(axis=1)
            rho = _draw_rho(scenario, rng, depth, donor, cell_type)
            molecules = np.column_stack([own, rng.negative_binomial(depth, 1 - rho)])
        loads[modality] = _with_empties(scenario, rng, Load(molecules, rho))

    # Droplets with no molecule leave no trace in a BAM.
    seen = np.any([load.molecules.any(axis=1) for load in loads.values()], axis=0)
    order = rng.permutation(np.flatnonzero(seen))

    def of_all(of_nuclei: Array, of_empties: int) -> Array:
        filler = np.full((scenario.empties, *of_nuclei.shape[1:]), of_empties, of_nuclei.dtype)
        return np.take(np.concatenate([of_nuclei, filler]), order, axis=0)

    return SimulatedDroplets(
        barcodes=_barcodes(scenario, rng, len(order)),
        donor=of_all(donor.astype(np.int32), NOBODY),
        cell_type=of_all(cell_type.astype(np.int32), NOBODY),
        cytoplasm=of_all(rng.random(len(donor)) < scenario.cytoplasm_share, False),
        loads={m: Load(load.molecules[order], load.rho[order]) for m, load in loads.items()},
    )


def _draw_donors(scenario: Scenario, rng: Generator, shares: F64) -> I64:
    donor = rng.choice(len(shares), (scenario.nuclei, 2), p=shares)
    donor[count_doublets(scenario) :, SECOND] = NOBODY
    if len(shares) > 1 and not scenario.same_donor_doublets:
        while (same := donor[:, FIRST] == donor[:, SECOND]).any():
            donor[same] = rng.choice(len(shares), (same.sum(), 2), p=shares)
    return donor


def _draw_depths(scenario: Scenario, rng: Generator, shared_size: F64) -> I64:
    """Negative binomial, as a Poisson count of a Gamma size."""
    if scenario.linked_depths:
        size = shared_size * rng.gamma(10, 0.1, len(shared_size))
    else:
        size = rng.gamma(_DEPTH_SIZE, 1 / _DEPTH_SIZE, len(shared_size))
    return np.clip(rng.poisson(scenario.depth * size), scenario.min_depth, MAX_DEPTH)


def _draw_rho(scenario: Scenario, rng: Generator, depth: I64, donor: I64, cell_type: I64) -> F64:
    if scenario.ambient == "none" and not scenario.ambient_mean:
        return np.zeros(len(depth))
    means = (scenario.ambient_mean,) if scenario.ambient_mean else _AMBIENT_MEANS[scenario.ambient]
    mean = rng.choice(means, len(depth))
    odds: F64 = mean / (1 - mean)
    if scenario.ambient_by == "depth":
        odds *= (depth / np.median(depth)) ** -0.5
    elif scenario.ambient_by:
        group = (donor if scenario.ambient_by == "donor" else cell_type)[:, FIRST]
        odds *= np.geomspace(0.4, 2.5, group.max() + 1)[group]
    return rng.beta(_AMBIENT_CONCENTRATION * odds / (1 + odds), _AMBIENT_CONCENTRATION / (1 + odds))


def _split(rng: Generator, depth: I64, rho: F64, second_share: F64) -> I64:
    soup = rng.binomial(depth, rho)
    second = rng.binomial(depth - soup, second_share)
    return np.column_stack([depth - soup - second, second, soup])


def _with_empties(scenario: Scenario, rng: Generator, nuclei: Load) -> Load:
    size, mean = scenario.empty_size, scenario.empty_depth
    molecules = np.zeros((scenario.empties, 3), np.int64)
    depth = rng.poisson(rng.gamma(size, mean / size, scenario.empties))
    molecules[:, SOUP] = np.minimum(depth, MAX_DEPTH)
    return Load(
        np.concatenate([nuclei.molecules, molecules]),
        np.append(nuclei.rho, np.ones(scenario.empties)),
    )


def _barcodes(scenario: Scenario, rng: Generator, n: int) -> Bytes:
    if scenario.barcode_style == "wells":
        wells = np.unravel_index(rng.choice(96**3 * 16, n, replace=False), (96, 96, 96, 16))
        rows = (np.column_stack(wells) + 1).tolist()
        return np.sort(np.array([b"%02d_%02d_%02d__s%d" % tuple(row) for row in rows]))
    codes = np.sort(rng.choice(4**16, n, replace=False))
    letters = LETTERS[(codes[:, None] >> np.arange(30, -1, -2)) & 3]
    return np.strings.add(letters.view("S16")[:, 0], b"-1")
