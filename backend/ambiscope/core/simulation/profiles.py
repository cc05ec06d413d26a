"""How often each cell type, and the soup, gives each gene or peak."""

from dataclasses import dataclass

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import F64, I32, Bool
from ambiscope.base.counts import Modality
from ambiscope.core.simulation.donors import Donors
from ambiscope.core.simulation.droplets import type_shares
from ambiscope.core.simulation.scenario import Scenario

# SDs of natural logs: between features, of a feature between types, and of a marker's rise.
_SPREAD = {"rna": (1.5, 0.65, 3.0), "atac": (1.0, 0.4, 1.5)}
_MARKER_SHARE = 0.02
# One marker gene in so many is all but off in the other types. That is then 3% of the soup for
# each type, as 1% to 5% is in PBMC 4k.
_EXCLUSIVE_MARKERS, _OFF = 10, 0.01
_DISEASE_FEATURES, _DISEASE_FLOOR = 1000, 1e-5


@dataclass(frozen=True)
class DonorEffects:
    """How each pooled donor of a study departs from the cell types' profiles."""

    factor: F64  # [donor, feature]
    added: F64

    def on(self, profiles: F64, donor: I32 | int) -> F64:
        return _shares(profiles * self.factor[donor] + self.added[donor])


@dataclass(frozen=True)
class TrueProfiles:
    """Shares of the features. With a source matrix, there are no cell types."""

    cell_types: F64  # [type, feature]; with a disease, the diseased first type is added last
    soup: F64  # in empty droplets
    soup_in_nuclei: F64
    log2_fold_change: F64  # of the disease
    effects: DonorEffects | None = None


def make_profiles(
    scenario: Scenario,
    rng: Generator,
    modality: Modality,
    mito: Bool,
    donors: Donors,
    effects: DonorEffects | None = None,
) -> TrueProfiles:
    """`mito` marks the features that are on chrM."""
    types = _cell_types(scenario, rng, modality, mito)
    weights = type_shares(scenario) * (1 - scenario.soup_from_one_type)
    weights[0] += scenario.soup_from_one_type
    of_types = weights

    change = np.zeros(len(mito))
    if scenario.disease:
        candidates = rng.permutation(np.flatnonzero((types[0] > _DISEASE_FLOOR) & ~mito))
        changed = candidates[: min(_DISEASE_FEATURES, len(mito) // 8)]
        change[changed] = rng.uniform(-2, 2, len(changed))
        types = np.vstack([types, _shares(types[0] * 2**change)])
        weights = np.append(weights, weights[0] * donors.soup_share[donors.diseased].sum())
        weights[0] -= weights[-1]

    soup = weights @ types
    if effects:
        healthy = np.arange(scenario.cell_types)
        diseased = np.append(len(types) - 1, healthy[1:])
        soup = donors.soup_share @ [
            of_types @ effects.on(types[diseased if is_diseased else healthy], donor)
            for donor, is_diseased in enumerate(donors.diseased)
        ]
    if scenario.soup_mito_share is not None:
        soup = _with_share(soup + mito * 1e-12, mito, scenario.soup_mito_share)
    return TrueProfiles(types, soup, shifted(scenario, rng, soup), change, effects)


def shifted(scenario: Scenario, rng: Generator, soup: F64) -> F64:
    return _shares(soup * rng.lognormal(0, scenario.soup_shift, len(soup)))


def _cell_types(scenario: Scenario, rng: Generator, modality: Modality, mito: Bool) -> F64:
    between_features, between_types, marker_rise = _SPREAD[modality]
    shape = (scenario.cell_types, len(mito))
    # The tail is cut, or one gene could hold many of the molecules by chance.
    logs = np.minimum(rng.normal(size=len(mito)), 3) * between_features
    marker = rng.random(shape) < _MARKER_SHARE
    logs = logs + rng.normal(0, between_types, shape) + marker * marker_rise
    if modality == "rna":
        exclusive = marker.any(axis=0) & (np.arange(len(mito)) % _EXCLUSIVE_MARKERS == 0)
        logs[~marker & exclusive] += np.log(_OFF)
    types = _with_share(np.exp(logs), mito, scenario.mito_share)
    if modality == "rna":
        types *= 1 - scenario.top_gene_share
        types[:, rng.choice(np.flatnonzero(~mito))] += scenario.top_gene_share
    return types


def _shares(weights: F64) -> F64:
    totals: F64 = weights.sum(axis=-1, keepdims=True)
    return weights / totals


def _with_share(weights: F64, chosen: Bool, share: float) -> F64:
    if not chosen.any():
        return _shares(weights)
    return _shares(weights * chosen) * share + _shares(weights * ~chosen) * (1 - share)
