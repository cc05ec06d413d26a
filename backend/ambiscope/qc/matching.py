"""Low- and high-ambient singlets in pairs of the same cell type and nearly the same depth."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from ambiscope.base.arrays import F64
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.selection import Selection

DEPTH_RATIO = 1.2  # the most that a pair's depths may differ by, in each modality
_CANDIDATES = 16


def middle_rho(droplets: Droplets) -> float:
    """The singlets' median over all modalities: a threshold that leaves both groups large."""
    rho = np.concatenate([[], *(droplets.of_singlets(f"rho_{m}") for m in droplets.modalities)])
    return float(f"{np.median(rho):.2g}") if len(rho) else 0.0


def matched_groups(selection: Selection, threshold: float) -> pd.DataFrame:
    """Two rows a pair. Low is at most `threshold` in every modality; high is above it in all."""
    droplets = selection.droplets
    if not droplets.modalities:
        cause = "This run has no ambient fractions of RNA or ATAC to match by."
        raise InputError("no_features", None, cause, f"Run it again with {option('matrix')}.")
    rho_columns = [f"rho_{m}" for m in droplets.modalities]
    depth_columns = [droplets.depth_column(m) for m in droplets.modalities]
    # A modality with no estimates has no say, unless it is the only one.
    measured = [f"rho_{m}" for m in droplets.modalities if not droplets.only_bounded(m)]
    rho = np.array([droplets.values(column) for column in measured or rho_columns])
    depth = np.log(np.fmax([droplets.values(column) for column in depth_columns], 1)).T
    eligible = selection.kept & droplets.singlet
    if droplets.cell_type.names:  # two cells with no type are not known to share one
        eligible &= droplets.cell_type.among(droplets.cell_type.names)
    sides = eligible & (rho <= threshold).all(axis=0), eligible & (rho > threshold).all(axis=0)

    rows: list[int] = []
    for cell_type in np.unique(droplets.cell_type.code[eligible]):
        low, high = (np.flatnonzero(s & (droplets.cell_type.code == cell_type)) for s in sides)
        for first, second in _pairs(depth[low], depth[high]):
            rows += [low[first], high[second]]
    table = droplets.frame.iloc[rows][["barcode", "donor", *rho_columns, *depth_columns]]
    table.insert(1, "ambient", ["low", "high"] * (len(rows) // 2))
    table.insert(2, "pair", np.arange(len(rows)) // 2 + 1)
    table.insert(3, "cell_type", droplets.cell_type.labels()[rows])
    return table.reset_index(drop=True)


def _pairs(first: F64, second: F64) -> Iterator[tuple[int, int]]:
    """Nearest pairs first, and again among those left over until none is near enough."""
    from scipy.spatial import KDTree  # slow to import, and seldom needed

    free_first, free_second = np.ones(len(first), bool), np.ones(len(second), bool)
    while free_first.any() and free_second.any():
        left, right = np.flatnonzero(free_first), np.flatnonzero(free_second)
        found = KDTree(second[right]).query(first[left], _CANDIDATES, p=np.inf)
        distances, nearest = np.ravel(found[0]), np.ravel(found[1])
        near = np.flatnonzero(distances <= np.log(DEPTH_RATIO))
        if not len(near):
            return
        near = near[np.argsort(distances[near], kind="stable")]
        for a, b in zip(left[near // _CANDIDATES], right[nearest[near]], strict=True):
            if free_first[a] and free_second[b]:
                free_first[a] = free_second[b] = False
                yield a, b
