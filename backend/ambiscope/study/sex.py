"""Each donor's sex from XIST and the Y chromosome's genes, beyond what the soup brings."""

from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import F64
from ambiscope.base.counts_file import load_counts
from ambiscope.base.profiles import load_profiles
from ambiscope.core.model.params import PSEUDO_COUNT, SIGNIFICANT_Z, USUAL_RHO
from ambiscope.core.sex_genes import STRAY, sex_genes
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.features import feature_columns, soup_share
from ambiscope.qc.matrices import rows_among

_PER = 10_000
_SOUP_MARGIN = 1.5  # the soup may bring this many times what its estimate says
_MINOR = 0.1  # of the other sex's level


@dataclass(frozen=True)
class Sex:
    found: str | None  # female, male or both
    xist: float  # per 10,000 of the cells' own molecules
    y_genes: float


def donor_sexes(droplets: Droplets) -> dict[str, Sex]:
    """Of the donors with singlets. Empty if the run has counted none of these genes."""
    folder = droplets.run.folder
    if "rna" not in (profiles := load_profiles(folder)):
        return {}
    counts = load_counts(folder, mapped=True)
    genes = counts.modalities["rna"].features
    assert genes is not None
    xist, y = sex_genes(genes.names)
    if not (xist or y):
        return {}
    singlets = np.flatnonzero(droplets.singlet)
    rows = rows_among(counts.barcodes, droplets.barcodes[singlets])
    seen = feature_columns(genes.start, genes.feature, genes.counts, [*xist, *y], rows)
    molecules = np.nan_to_num(
        droplets.values("n_rna") * np.nan_to_num(droplets.values("share_in_genes"), nan=1)
    )
    rho, highest = droplets.values("rho_rna"), droplets.values("rho_rna_hi")
    ambient = molecules * np.where(np.isnan(rho), np.nan_to_num(highest, nan=USUAL_RHO), rho)

    def by_donor(values: F64) -> F64:
        size = len(droplets.donor.names)
        return np.bincount(droplets.donor.code[singlets], values, size + 1)[:size].astype(float)

    own = by_donor((molecules - ambient)[singlets])
    observed = np.array([by_donor(part.sum(axis=0)) for part in np.split(seen, [len(xist)])])
    shares = (soup_share(droplets, profiles["rna"], kind) for kind in (xist, y))
    expected = np.array([by_donor((ambient * share)[singlets]) for share in shares])
    return {
        name: call_sex(observed[:, donor], expected[:, donor], own[donor])
        for donor, name in enumerate(droplets.donor.names)
        if own[donor] > 0
    }


def call_sex(observed: F64, from_soup: F64, own_molecules: float) -> Sex:
    """The arrays hold molecules of XIST and of Y. A lack shows nothing: XIST can be lost."""
    level = np.maximum(observed - from_soup, 0) / own_molecules * _PER
    without = _SOUP_MARGIN * from_soup + STRAY * own_molecules
    is_on = observed > without + SIGNIFICANT_Z * np.sqrt(without) + PSEUDO_COUNT
    female, male = is_on & (level >= _MINOR * level.max())
    found = "both" if female and male else "female" if female else "male" if male else None
    return Sex(found, *(round(float(value), 2) for value in level))
