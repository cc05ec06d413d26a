"""The number of differential features at each cutoff."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from ambiscope.base.arrays import I64, Bool
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import TRAITS
from ambiscope.base.progress import Progress, silent
from ambiscope.base.user_files.donors import some
from ambiscope.qc.cutoffs import rho_limit
from ambiscope.qc.differential.design import (
    FEWEST_CELLS_OF_A_DONOR,
    Contrast,
    Curve,
    Point,
    Untested,
)
from ambiscope.qc.differential.pseudobulk import pseudobulk_test
from ambiscope.qc.differential.wilcoxon import least_p, rank_sum_tests
from ambiscope.qc.droplets import Droplets, Groups
from ambiscope.qc.matrices import count_matrix
from ambiscope.qc.selection import Selection

ALPHA = 0.05
_STAGE = "Testing features"
_KEPT_SHARES = (0.1, 0.2, 0.35, 0.5, 0.65, 0.8, 0.9, 0.95, 0.99, 1.0)
_FEWEST_CELLS = 3


def _refusal(cause: str, remedy: str) -> InputError:
    return InputError("bad_contrast", None, cause, remedy)


def cells_of(droplets: Droplets, contrast: Contrast) -> tuple[I64, Bool]:
    """The rows to test, and which of them are in the first group."""
    if shared := set(contrast.first) & set(contrast.second):
        raise _refusal(f"{min(shared)} is in both groups.", "Put it in only one.")
    limit = rho_limit(contrast.modality)
    eligible = droplets.singlet & Selection(droplets, contrast.cutoffs).kept_without(limit.name)
    eligible &= ~np.isnan(droplets.values(limit.column(contrast.cutoffs.bound)))
    if contrast.within is not None:
        eligible &= droplets.cell_type.among([contrast.within])
    groups = getattr(droplets, contrast.by)
    sides = [eligible & groups.among(names) for names in (contrast.first, contrast.second)]
    for names, side in zip((contrast.first, contrast.second), sides, strict=True):
        if side.sum() < _FEWEST_CELLS:
            raise _refusal(
                f"The group {', '.join(names)} has {side.sum()} singlets that pass the cutoffs "
                f"and have an estimate for {TRAITS[contrast.modality].label}.",
                "Choose a larger group, or loosen the cutoffs.",
            )
        if contrast.by == "condition" and np.count_nonzero(droplets.donor.count(side)) < 2:
            raise _refusal(
                f"The condition {', '.join(names)} has cells of only one donor.",
                "A test between conditions needs two donors in each; compare donors instead.",
            )
    rows = np.flatnonzero(sides[0] | sides[1])
    return rows, sides[0][rows]


def differential_curve(
    droplets: Droplets, contrast: Contrast, progress: Progress = silent
) -> Curve:
    rows, in_first = cells_of(droplets, contrast)
    progress(_STAGE, 0)
    counts = count_matrix(droplets, contrast.modality, rows)
    rho = droplets.values(rho_limit(contrast.modality).column(contrast.cutoffs.bound))[rows]
    # Cutoffs that keep fixed shares of the cells suit a clean run as well as a dirty one.
    steps = 100 if np.median(rho) > 0.05 else 1000
    cutoffs = np.unique(np.ceil(np.quantile(rho, _KEPT_SHARES) * steps) / steps)
    subsets = {cutoff: rho <= cutoff for cutoff in cutoffs.tolist()}
    features = int(np.count_nonzero(counts.getnnz(axis=0)))
    cells = _Cells(counts, in_first, subsets, ALPHA / max(features, 1))
    if contrast.by == "condition":
        donor = Groups(droplets.donor.names, droplets.donor.code[rows])
        outcomes = list(_by_donor(cells, donor, contrast, progress))
    else:
        outcomes = list(_by_cell(cells, progress))
    untested = [outcome for outcome in outcomes if isinstance(outcome, Untested)]
    if len(untested) == len(outcomes):
        raise _refusal(
            f"No test can be made even with every cell kept: {untested[-1].reason}.",
            "Choose larger groups or a commoner cell type, or loosen the other cutoffs.",
        )
    return Curve(
        contrast=contrast,
        test="pseudobulk" if contrast.by == "condition" else "wilcoxon",
        features=features,
        mean_rho=(float(rho[in_first].mean()), float(rho[~in_first].mean())),
        points=[outcome for outcome in outcomes if isinstance(outcome, Point)],
        untested=untested,
    )


@dataclass(frozen=True)
class _Cells:
    counts: sparse.csr_matrix
    in_first: Bool
    subsets: dict[float, Bool]  # those that each cutoff keeps
    threshold: float  # of a feature's p-value

    def sizes(self, chosen: Bool) -> tuple[int, int]:
        return int((chosen & self.in_first).sum()), int((chosen & ~self.in_first).sum())


def _by_cell(cells: _Cells, progress: Progress) -> Iterator[Point | Untested]:
    found, done = np.zeros(len(cells.subsets), np.int64), 0
    for block in rank_sum_tests(cells.counts, cells.in_first, list(cells.subsets.values())):
        found += (block < cells.threshold).sum(axis=1)
        done += block.shape[1]
        progress(_STAGE, done / cells.counts.shape[1])
    for (cutoff, subset), differential in zip(cells.subsets.items(), found.tolist(), strict=True):
        first, second = cells.sizes(subset)
        if min(first, second) < _FEWEST_CELLS or least_p(first, second) >= cells.threshold:
            reason = f"the groups have {first:,} and {second:,} cells, which is too few"
            yield Untested(cutoff=cutoff, reason=reason)
        else:
            yield Point(cutoff=cutoff, first=first, second=second, differential=differential)


def _by_donor(
    cells: _Cells, donor: Groups, contrast: Contrast, progress: Progress
) -> Iterator[Point | Untested]:
    names, in_first = np.array(donor.names, object), donor.count(cells.in_first) > 0
    for index, (cutoff, subset) in enumerate(cells.subsets.items()):
        progress(_STAGE, index / len(cells.subsets))
        enough = donor.count(subset) >= FEWEST_CELLS_OF_A_DONOR
        used = names[enough & in_first].tolist(), names[enough & ~in_first].tolist()
        if min(map(len, used)) < 2:
            yield Untested(cutoff=cutoff, reason=_too_few_donors(contrast, used))
            continue
        adder = subset & (donor.code == np.flatnonzero(enough)[:, None])
        sums = (sparse.csr_matrix(adder, dtype=np.int64) @ cells.counts).toarray()
        p = pseudobulk_test(sums.astype(np.float64), in_first[enough])
        if (p == 1).all():
            yield Untested(cutoff=cutoff, reason="the donors' cells have too few counts")
            continue
        first, second = cells.sizes(subset & enough[donor.code])
        found = int((p < cells.threshold).sum())
        yield Point(cutoff=cutoff, first=first, second=second, differential=found, donors=used)


def _too_few_donors(contrast: Contrast, used: tuple[list[str], list[str]]) -> str:
    sides = [
        f"{', '.join(conditions)} has {some(donors) or 'none'}"
        for conditions, donors in zip((contrast.first, contrast.second), used, strict=True)
    ]
    needed = f"each condition needs two donors with {FEWEST_CELLS_OF_A_DONOR} cells"
    return f"{needed} ({'; '.join(sides)})"
