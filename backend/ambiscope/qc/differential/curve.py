"""The number of differential features at each cutoff."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import sparse

from ambiscope.base.arrays import F64, I64, Bool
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

# The counts of the chosen cells, some at a time, each time with their places among those compared.
Blocks = Callable[[Bool], Iterator[tuple[I64, sparse.csr_matrix]]]


def _refusal(cause: str, remedy: str) -> InputError:
    return InputError("bad_contrast", None, cause, remedy)


def sides_of(contrast: Contrast, eligible: Bool, groups: Groups, donor: Groups) -> tuple[I64, Bool]:
    """The rows to test, and which of them are in the first group."""
    if shared := set(contrast.first) & set(contrast.second):
        raise _refusal(f"{min(shared)} is in both groups.", "Put it in only one.")
    sides = [eligible & groups.among(names) for names in (contrast.first, contrast.second)]
    for names, side in zip((contrast.first, contrast.second), sides, strict=True):
        if side.sum() < _FEWEST_CELLS:
            raise _refusal(
                f"The group {', '.join(names)} has {side.sum()} singlets that pass the cutoffs "
                f"and have an estimate for {TRAITS[contrast.modality].label}.",
                "Choose a larger group, or loosen the cutoffs.",
            )
        if contrast.by == "condition" and np.count_nonzero(donor.count(side)) < 2:
            raise _refusal(
                f"The condition {', '.join(names)} has cells of only one donor.",
                "A test between conditions needs two donors in each; compare donors instead.",
            )
    rows = np.flatnonzero(sides[0] | sides[1])
    return rows, sides[0][rows]


def cells_of(droplets: Droplets, contrast: Contrast) -> tuple[I64, Bool]:
    limit = rho_limit(contrast.modality)
    if contrast.cutoffs.bound == "estimate" and droplets.only_bounded(contrast.modality):
        raise _refusal(
            f"This run has only upper bounds of the {limit.measure}.", "Cut on the upper bound."
        )
    eligible = droplets.singlet & Selection(droplets, contrast.cutoffs).kept_without(limit.name)
    eligible &= ~np.isnan(droplets.values(limit.column(contrast.cutoffs.bound)))
    if contrast.within is not None:
        eligible &= droplets.cell_type.among([contrast.within])
    return sides_of(contrast, eligible, getattr(droplets, contrast.by), droplets.donor)


@dataclass(frozen=True)
class Compared:
    """The cells of both groups."""

    contrast: Contrast
    rho: F64
    in_first: Bool

    @cached_property
    def subsets(self) -> dict[float, Bool]:
        """Those that each cutoff keeps, from the strictest on."""
        # Cutoffs that keep fixed shares of the cells suit a clean run as well as a dirty one.
        steps = 100 if np.median(self.rho) > 0.05 else 1000
        cutoffs = np.unique(np.ceil(np.quantile(self.rho, _KEPT_SHARES) * steps) / steps)
        return {cutoff: self.rho <= cutoff for cutoff in cutoffs.tolist()}

    def sizes(self, chosen: Bool) -> tuple[int, int]:
        return int((chosen & self.in_first).sum()), int((chosen & ~self.in_first).sum())

    def curve(self, features: int, outcomes: list[Point | Untested]) -> Curve:
        untested = [outcome for outcome in outcomes if isinstance(outcome, Untested)]
        if len(untested) == len(outcomes):
            raise _refusal(
                f"No test can be made even with every cell kept: {untested[-1].reason}.",
                "Choose larger groups or a commoner cell type, or loosen the other cutoffs.",
            )
        first, second = self.rho[self.in_first], self.rho[~self.in_first]
        return Curve(
            contrast=self.contrast,
            test="pseudobulk" if self.contrast.by == "condition" else "wilcoxon",
            features=features,
            mean_rho=(float(first.mean()), float(second.mean())),
            points=[outcome for outcome in outcomes if isinstance(outcome, Point)],
            untested=untested,
        )


def differential_curve(
    droplets: Droplets, contrast: Contrast, progress: Progress = silent
) -> Curve:
    rows, in_first = cells_of(droplets, contrast)
    progress(_STAGE, 0)
    counts = count_matrix(droplets, contrast.modality, rows)
    rho = droplets.values(rho_limit(contrast.modality).column(contrast.cutoffs.bound))[rows]
    cells = Compared(contrast, rho, in_first)
    if contrast.by != "condition":
        return _curve_by_cell(cells, counts, progress)

    def blocks(chosen: Bool) -> Iterator[tuple[I64, sparse.csr_matrix]]:
        if len(some_rows := np.flatnonzero(chosen)):
            yield some_rows, counts[some_rows]

    return curve_by_donor(cells, droplets.donor.take(rows), blocks, counts.shape[1], progress)


def _curve_by_cell(cells: Compared, counts: sparse.csr_matrix, progress: Progress) -> Curve:
    features = int(np.count_nonzero(counts.getnnz(axis=0)))
    threshold = ALPHA / max(features, 1)
    found, done = np.zeros(len(cells.subsets), np.int64), 0
    for block in rank_sum_tests(counts, cells.in_first, list(cells.subsets.values())):
        found += (block < threshold).sum(axis=1)
        done += block.shape[1]
        progress(_STAGE, done / counts.shape[1])
    outcomes: list[Point | Untested] = []
    for (cutoff, subset), n_found in zip(cells.subsets.items(), found.tolist(), strict=True):
        first, second = cells.sizes(subset)
        if min(first, second) < _FEWEST_CELLS or least_p(first, second) >= threshold:
            reason = f"the groups have {first:,} and {second:,} cells, which is too few"
            outcomes.append(Untested(cutoff=cutoff, reason=reason))
        else:
            outcomes.append(Point(cutoff=cutoff, first=first, second=second, differential=n_found))
    return cells.curve(features, outcomes)


def curve_by_donor(
    cells: Compared, donor: Groups, blocks: Blocks, n_features: int, progress: Progress
) -> Curve:
    """Each cutoff adds its new cells to the donors' sums, so every cell is read once."""
    names, in_first = np.array(donor.names, object), donor.count(cells.in_first) > 0
    sums, added = np.zeros((len(names), n_features)), np.zeros(len(cells.rho), bool)
    outcomes: list[Point | Untested] = []
    tested: list[tuple[Point, F64]] = []
    for index, (cutoff, subset) in enumerate(cells.subsets.items()):
        for rows, counts in blocks(subset & ~added):
            progress(_STAGE, index / len(cells.subsets))
            present, of_row = np.unique(donor.code[rows], return_inverse=True)
            adder = sparse.csr_matrix((np.ones(len(rows)), (of_row, np.arange(len(rows)))))
            sums[present] += (adder @ counts).toarray()
        added = subset
        enough = donor.count(subset) >= FEWEST_CELLS_OF_A_DONOR
        used = names[enough & in_first].tolist(), names[enough & ~in_first].tolist()
        if min(map(len, used)) < 2:
            outcomes.append(Untested(cutoff=cutoff, reason=_too_few_donors(cells.contrast, used)))
        elif ((p := pseudobulk_test(sums[enough], in_first[enough])) == 1).all():
            outcomes.append(Untested(cutoff=cutoff, reason="the donors' cells have too few counts"))
        else:
            first, second = cells.sizes(subset & enough[donor.code])
            point = Point(cutoff=cutoff, first=first, second=second, differential=0, donors=used)
            outcomes.append(point)
            tested.append((point, p))
    features = int(np.count_nonzero(sums.any(axis=0)))  # known only now that all cells are in
    for point, p in tested:
        point.differential = int((p < ALPHA / features).sum())
    return cells.curve(features, outcomes)


def _too_few_donors(contrast: Contrast, used: tuple[list[str], list[str]]) -> str:
    sides = [
        f"{', '.join(conditions)} has {some(donors) or 'none'}"
        for conditions, donors in zip((contrast.first, contrast.second), used, strict=True)
        if len(donors) < 2
    ]
    needed = f"each condition needs two donors with {FEWEST_CELLS_OF_A_DONOR} cells"
    return f"{needed} ({'; '.join(sides)})"
