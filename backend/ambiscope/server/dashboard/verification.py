"""The checks of a run's ambient fractions."""

from fastapi import APIRouter

from ambiscope.base.verification import VERIFICATION_FORMAT, Outcome, load_verification
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.figures.verification import verification_frames
from ambiscope.server.dashboard.dependencies import TheBoard
from ambiscope.server.dependencies import CurrentUser, FinishedRun, TheStore
from ambiscope.server.fields import View
from ambiscope.server.jobs import JobView, job_view
from ambiscope.store import jobs

router = APIRouter()


class VerificationView(View):
    conclusion: str
    outcomes: list[Outcome]
    frames: list[Frame]


@router.get("/verification")
def get_verification(board: TheBoard) -> VerificationView | None:
    """Each check's verdict and figure. It is null until the checks have been made."""
    if not (found := load_verification(board.droplets.run)):
        return None
    frames = verification_frames(found)
    outcomes = [outcome.model_copy(update={"points": []}) for outcome in found.outcomes]
    return VerificationView(conclusion=found.conclusion, outcomes=outcomes, frames=frames)


@router.post("/verification", status_code=202)
def start_verification(run: FinishedRun, store: TheStore, user: CurrentUser) -> JobView:
    """Have a worker make the checks, which takes about three fits of the run."""
    return job_view(jobs.submit(store, user, "verify", {"format": VERIFICATION_FORMAT}, run))
