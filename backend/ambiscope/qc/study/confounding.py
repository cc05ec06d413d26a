"""Whether the conditions differ in their ambient fraction, so that soup could pass for biology."""

from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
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
    def warning(self) -> str | None:
        if len(self.conditions) < 2:
            return None
        gap, p, traits = np.ptp(self.means), self.p, TRAITS[self.modality]
        if gap <= LARGE_RHO_GAP and (gap < _SMALL_GAP or p is None or p >= _STEADY_P):
            return None
        return (
            f"The {traits.label} ambient fraction is confounded with the condition: kept cells "
            f"average {self.extremes}. In raw counts, the soup's {traits.features} will look "
            "differential."
        )


class RhoByCondition:
    def __init__(self, study: Study, replicates: Replicates, modality: Modality) -> None:
        self._modality, self._replicates = modality, replicates
        self._conditions = study.condition.names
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
        )


def confounding_warnings(selection: StudySelection) -> list[str]:
    study = selection.study
    replicates = Replicates.of(study)
    found = (RhoByCondition(study, replicates, m).of(selection.kept) for m in study.modalities)
    return [warning for means in found if (warning := means.warning)]
