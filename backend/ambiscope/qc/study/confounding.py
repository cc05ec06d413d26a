"""Whether the conditions differ in their ambient fraction, so that soup could pass for biology."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.user_files.donors import some
from ambiscope.qc.differential.design import FEWEST_CELLS_OF_A_DONOR, LARGE_RHO_GAP
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.replicates import Replicates
from ambiscope.qc.study.selection import StudySelection

# A smaller gap counts where donors show it steadily, since a test between the same donors will
# then find the soup's genes. Below a hundredth, it is within the error of the estimates.
_SMALL_GAP, _STEADY_P = 0.01, 0.01

IF_CONFOUNDED = (
    "Test the corrected counts against a least fold change, and leave out genes that were mostly "
    "soup. The manual's page on studies shows how."
)


@dataclass(frozen=True)
class DonorMeans:
    """The mean ambient fraction of each replicate that has enough kept cells."""

    modality: Modality
    names: list[str]
    cells: I64
    rho: F64
    conditions: list[str]  # those that have such a replicate
    condition: I64  # of each replicate
    bounded: list[str]  # libraries whose kept cells have no estimates, and so are in no mean

    @property
    def means(self) -> F64:
        return np.bincount(self.condition, self.rho) / np.bincount(self.condition)

    @property
    def p(self) -> float | None:
        """Of an analysis of variance. None where no condition has two replicates."""
        from scipy import special  # slow to import

        between, within = len(self.conditions) - 1, len(self.rho) - len(self.conditions)
        if between < 1 or within < 1:
            return None
        fitted = self.means[self.condition]
        explained = np.sum((fitted - self.rho.mean()) ** 2) / between
        left = max(np.sum((self.rho - fitted) ** 2) / within, 1e-18)
        return float(special.fdtrc(between, within, explained / left))

    @property
    def extremes(self) -> str:
        """The highest condition against the lowest, in words."""
        low, high = np.argsort(self.means, kind="stable")[[0, -1]]
        told = [f"{self.means[at]:.3f} in {self.conditions[at]}" for at in (high, low)]
        return " against ".join(told)

    @property
    def is_confounded(self) -> bool:
        if len(self.conditions) < 2:
            return False
        gap = float(np.ptp(self.means))
        if not _SMALL_GAP <= gap <= LARGE_RHO_GAP:
            return gap > LARGE_RHO_GAP
        return (p := self.p) is not None and p < _STEADY_P

    @property
    def warnings(self) -> Iterator[str]:
        traits = TRAITS[self.modality]
        if self.is_confounded:
            yield (
                f"The {traits.label} ambient fraction is confounded with the condition: kept cells "
                f"average {self.extremes}. In raw counts, the soup's {traits.features} will look "
                "differential."
            )
        if self.bounded:
            yield (
                f"The {traits.label} ambient fraction is only bounded in {some(self.bounded)}, so "
                "whether it goes with the condition there could not be checked."
            )


class RhoByCondition:
    def __init__(self, study: Study, replicates: Replicates, modality: Modality) -> None:
        self._modality, self._replicates = modality, replicates
        self._study, self._conditions = study, study.condition.names
        self._has_condition = replicates.groups.code < len(replicates.groups.names)
        groups, rho = replicates.groups, study.values(f"rho_{modality}")
        self._code = np.where(np.isnan(rho), len(groups.names), groups.code)
        self._rho = rho

    def of(self, kept: Bool) -> DonorMeans:
        names = self._replicates.groups.names
        code = np.where(kept, self._code, len(names))
        cells = np.bincount(code, minlength=len(names) + 1)[:-1]
        sums = np.bincount(code, self._rho, len(names) + 1)[:-1]
        used = np.flatnonzero(cells >= FEWEST_CELLS_OF_A_DONOR)
        present, condition = np.unique(self._replicates.condition[used], return_inverse=True)
        return DonorMeans(
            self._modality,
            [names[at] for at in used],
            cells[used],
            sums[used] / cells[used],
            [self._conditions[at] for at in present],
            condition,
            self._study.only_bounded(self._modality, kept & self._has_condition),
        )


def rho_by_condition(study: Study) -> list[RhoByCondition]:
    """For each modality, where the study has conditions to compare."""
    if len(study.condition.names) < 2:
        return []
    replicates = Replicates.of(study)
    return [RhoByCondition(study, replicates, m) for m in study.modalities]


def confounding_warnings(selection: StudySelection) -> list[str]:
    found = (each.of(selection.kept) for each in rho_by_condition(selection.study))
    return [warning for means in found for warning in means.warnings]
