"""Whether evidence bears an estimate out. Too little evidence does neither that nor the reverse."""

from dataclasses import dataclass
from statistics import NormalDist
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64
from ambiscope.base.counts import Modality
from ambiscope.base.verification import TOLERANCE, WRONG_BY, Evidence, Outcome, Points, Verdict
from ambiscope.core.model.params import ALLELE_BIAS, INTERVAL

Z = NormalDist().inv_cdf((1 + INTERVAL) / 2)
_MOST_POINTS = 1500


@dataclass(frozen=True)
class Comparison:
    """Ambient fractions: what the run predicts, and what the evidence shows."""

    predicted: float
    shown: float
    lo: float
    hi: float
    stray: float = 0  # as much of what is shown may be no soup

    @classmethod
    def around(cls, predicted: float, shown: float, error: float, stray: float = 0) -> Self:
        return cls(predicted, shown, shown - stray - Z * error, shown + Z * error, stray)

    def _within(self, factor: float) -> tuple[float, float]:
        """Near 0 no factor can be seen, and the model's own bias takes its place."""
        least = ALLELE_BIAS * (factor - 1)
        rho = self.predicted
        return min(rho / factor, rho - least), max(rho * factor, rho + least)

    @property
    def _nearest(self) -> float:
        return min(max(self.predicted, self.shown - self.stray), self.shown)

    @property
    def verdict(self) -> Verdict:
        return judge(self._nearest, self.lo, self.hi, *map(self._within, (TOLERANCE, WRONG_BY)))

    @property
    def conclusion(self) -> str:
        if self.verdict == "passed":
            if self.predicted / TOLERANCE <= self._nearest <= self.predicted * TOLERANCE:
                return f"They agree within a factor of {TOLERANCE:.1f}."
            return f"They agree within {fraction(ALLELE_BIAS * (TOLERANCE - 1))}."
        if self.verdict == "failed":
            return f"The run's ρ looks too {'low' if self.shown > self.predicted else 'high'}."
        return "That neither confirms the run's ρ nor rules it out."

    def outcome(
        self, evidence: Evidence, m: Modality, reason: str, cells: int, points: list[Points]
    ) -> Outcome:
        return Outcome(
            evidence=evidence,
            modality=m,
            verdict=self.verdict,
            reason=reason,
            cells=cells,
            predicted=self.predicted,
            shown=self.shown,
            shown_lo=self.lo,
            shown_hi=self.hi,
            points=points,
        )


def judge(
    value: float, lo: float, hi: float, tolerated: tuple[float, float], wrong: tuple[float, float]
) -> Verdict:
    """It fails if all of its interval is past what is tolerated, however many cells there are.

    It passes if it is tolerated and its interval stops short of what is wrong.
    """
    if hi < tolerated[0] or lo > tolerated[1]:
        return "failed"
    is_right = tolerated[0] <= value <= tolerated[1] and wrong[0] < lo and hi < wrong[1]
    return "passed" if is_right else "inconclusive"


def not_possible(evidence: Evidence, reason: str, m: Modality | None = None) -> Outcome:
    return Outcome(evidence=evidence, modality=m, verdict="not possible", reason=reason)


def fraction(value: float) -> str:
    return f"{max(value, 0):.{4 if value < 0.01 else 3}f}"


def some_cells(x: F64, y: F64) -> Points:
    """As many as a plot can show."""
    x, y = np.round([x, y], 5)[:, :: 1 + len(x) // _MOST_POINTS]
    return Points(name="cells", x=x.tolist(), y=y.tolist())
