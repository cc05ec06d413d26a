"""The checks of a run's ambient fractions against other evidence, as they are stored."""

from collections import Counter
from pathlib import Path
from typing import Literal

from pydantic import BaseModel, ConfigDict, computed_field

from ambiscope.base.analyses import analysis_path, writing_analysis
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.run_folder import Run

VERIFICATION = "verification.json"
VERIFICATION_FORMAT = 1
WRONG_BY = 2.0  # the factor that a check must be able to see
TOLERANCE = WRONG_BY**0.5  # halfway there

Evidence = Literal["halves", "sex", "species", "dose"]
Verdict = Literal["passed", "failed", "inconclusive", "not possible"]
EVIDENCE: dict[Evidence, str] = {
    "halves": "Two halves",
    "sex": "Sex",
    "species": "Species",
    "dose": "A dose of soup",
}


class Points(BaseModel):
    """Cells, or groups of cells with an interval of y. They lie on the diagonal if all is well."""

    model_config = ConfigDict(allow_inf_nan=False)

    name: str
    x: list[float]
    y: list[float]
    lo: list[float] = []
    hi: list[float] = []


class Outcome(BaseModel):
    evidence: Evidence
    modality: Modality | None = None  # None where no modality can be checked
    verdict: Verdict
    reason: str
    cells: int = 0
    # What the run's estimates predict, and what the evidence shows, with its interval.
    predicted: float | None = None
    shown: float | None = None
    shown_lo: float | None = None
    shown_hi: float | None = None
    points: list[Points] = []

    @computed_field  # type: ignore[prop-decorator]
    @property
    def title(self) -> str:
        label = f" ({TRAITS[self.modality].label})" if self.modality else ""
        return EVIDENCE[self.evidence] + label


class Verification(BaseModel):
    format: int = VERIFICATION_FORMAT
    estimates: str  # marks those that were checked
    outcomes: list[Outcome]
    note: str = ""  # how the new fits differed from the run's

    @property
    def failed(self) -> bool:
        return any(outcome.verdict == "failed" for outcome in self.outcomes)

    @property
    def conclusion(self) -> str:
        verdicts = Counter(outcome.verdict for outcome in self.outcomes)
        made = verdicts.total() - verdicts["not possible"]
        if not made:
            return "No check could be made, so nothing here vouches for the ambient fractions."
        if self.failed:
            text = f"Of the checks that could be made, {verdicts['failed']} of {made} failed. "
            text += "Do not rely on those ambient fractions, nor on the counts corrected by them."
        elif verdicts["passed"] == made:
            text = "Every check that could be made has passed."
        else:
            text = f"No check failed, but {verdicts['inconclusive']} of {made} could not decide."
        return f"{text} {self.note}".strip()


def estimates_mark(run: Run) -> str:
    return " ".join(f"{run.droplets[f'rho_{m}'].sum():.6f}" for m in MODALITIES)


def keep_verification(verification: Verification, folder: Path) -> None:
    with writing_analysis(folder, VERIFICATION) as path:
        path.write_text(verification.model_dump_json(), "utf-8")


def load_verification(run: Run) -> Verification | None:
    """None unless it is whole and of these estimates: it can always be made again."""
    try:
        text = analysis_path(run.folder, VERIFICATION).read_bytes()
        found = Verification.model_validate_json(text)
    except (FileNotFoundError, ValueError):
        return None
    is_current = found.format == VERIFICATION_FORMAT and found.estimates == estimates_mark(run)
    return found if is_current else None
