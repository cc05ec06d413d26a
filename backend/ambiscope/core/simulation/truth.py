"""What really went into a simulated pool."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

import numpy as np

from ambiscope.base.arrays import F64, I8, I64, Array
from ambiscope.base.counts import FeatureCounts, Modality
from ambiscope.core.simulation.donors import alt_copies
from ambiscope.core.simulation.droplets import FIRST, NOBODY, SECOND, SOUP
from ambiscope.core.simulation.pool import Pool
from ambiscope.core.simulation.profiles import TrueProfiles
from ambiscope.core.simulation.tally import AMBIENT_INSIDE, INSIDE


@dataclass(frozen=True)
class Truth:
    """Tables are arrays by column name, as `pandas.DataFrame` takes them; see docs/simulator.md."""

    droplets: dict[str, Array]  # a row for each barcode of the counts, in their order
    donors: dict[str, Array]  # a row for each pooled donor
    genotypes: I8  # [site, pooled donor]: copies of ALT
    profiles: dict[Modality, TrueProfiles]
    own_counts: dict[Modality, FeatureCounts] = field(default_factory=dict)
    links: dict[str, Array] = field(default_factory=dict)  # a row for each planted one


def make_truth(pool: Pool, tallies: Mapping[Modality, I64]) -> Truth:
    return Truth(
        _droplet_table(pool, tallies),
        _donor_table(pool),
        alt_copies(pool.donors.haplotypes),
        {plan.modality: plan.profiles for plan in pool.plans},
        links=pool.links.table(pool.genome) if pool.links else {},
    )


def _droplet_table(pool: Pool, tallies: Mapping[Modality, I64]) -> dict[str, Array]:
    droplets, donors = pool.droplets, pool.donors.names
    types: Sequence[str] = [f"type{i + 1}" for i in range(pool.scenario.cell_types)]
    if pool.real_cells:
        types = pool.real_cells.barcodes
    table: dict[str, Array] = {
        "barcode": droplets.barcodes.astype(str).astype(object),
        "kind": _named(("empty", "singlet", "doublet"), (droplets.donor != NOBODY).sum(axis=1)),
        "donor": _named(donors, droplets.donor[:, FIRST]),
        "donor2": _named(donors, droplets.donor[:, SECOND]),
        "cell_type": _named(types, droplets.cell_type[:, FIRST]),
        "cell_type2": _named(types, droplets.cell_type[:, SECOND]),
        "cytoplasm": droplets.cytoplasm,
    }
    for m, load in droplets.loads.items():
        total, ambient = load.molecules.sum(axis=1), load.molecules[:, SOUP]
        inside, ambient_inside = tallies[m][:, INSIDE], tallies[m][:, AMBIENT_INSIDE]
        table[f"n_{m}"] = total
        table[f"rho_{m}"] = _share(ambient, total)
        table[f"rho_{m}_drawn"] = load.rho
        table[f"rho_{m}_intra"] = _share(ambient_inside, inside)
        table[f"rho_{m}_inter"] = _share(ambient - ambient_inside, total - inside)
    return table | (pool.surface.truth if pool.surface else {})


def _donor_table(pool: Pool) -> dict[str, Array]:
    donors, nuclei = pool.donors, pool.droplets.donor
    cells = np.bincount(nuclei[nuclei != NOBODY], minlength=len(donors.names))
    return {
        "donor": np.array(donors.names, object),
        "cell_share": cells / cells.sum(),
        "cell_share_drawn": donors.cell_share,
        "soup_share": donors.soup_share,
        "genotyped": np.array([name in donors.listed for name in donors.names]),
        "condition": _named(("healthy", "disease"), donors.diseased.astype(int)),
    }


def _named(names: Sequence[str], index: Array) -> Array:
    """NOBODY gets None."""
    return np.array([*names, None], object)[index]


def _share(part: I64, whole: I64) -> F64:
    return part / np.where(whole > 0, whole, np.nan)
