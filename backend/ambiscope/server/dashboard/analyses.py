"""Analyses of a finished run that take more than a moment. Follow them at /api/jobs/{id}."""

from fastapi import APIRouter
from pydantic import Field

from ambiscope.base.run_folder import LEARNED_GENOTYPES
from ambiscope.qc.differential.design import Contrast
from ambiscope.server.dependencies import CurrentUser, FinishedRun, OwnedFinishedRun, TheStore
from ambiscope.server.fields import Body, Id
from ambiscope.server.jobs import JobView, job_view
from ambiscope.store import attachments, boards, files, jobs, runs
from ambiscope.store.errors import Refusal

router = APIRouter()


@router.post("/differential", status_code=202)
def start_differential(
    body: Contrast, run: FinishedRun, store: TheStore, user: CurrentUser
) -> JobView:
    """Count differential features at a range of cutoffs. The result has `curve` and `frame`."""
    # A job is reused for the same parameters, and its answer depends on the tables too.
    # The format keeps out stored curves of 0.1.0, which have zeros where no test was made.
    tables = attachments.versions(store, run, boards.TABLES)
    params = {"contrast": body.model_dump(), "tables": tables, "format": 2}
    return job_view(jobs.submit(store, user, "differential", params, run))


class Candidates(Body):
    """Uploaded genotypes, or another run's learned donors."""

    vcf: list[Id] = Field([], max_length=1000)
    other_run: Id | None = None


@router.post("/identities", status_code=202)
def start_identities(
    body: Candidates, run: OwnedFinishedRun, store: TheStore, user: CurrentUser
) -> JobView:
    """Match the learned donors. It reads genotypes, so every run must be the user's own."""
    if bool(body.vcf) == bool(body.other_run):
        raise Refusal(422, "bad_request", "Give either a VCF or another run.")
    if body.other_run:
        other = runs.require_owner(runs.readable_run(store, user, body.other_run), user)
        if not store.folders.result(other.id).exists():
            cause = f"{other.name} has no results yet."
            raise Refusal(422, "nothing_learned", cause, "Choose a run that has finished.")
    if not (store.folders.result(run.id) / LEARNED_GENOTYPES).exists():
        cause = f"{run.name} learned no donor's genotypes."
        raise Refusal(422, "nothing_learned", cause, "Its donors are those of its VCF.")
    with store.read() as session:
        files.by_role(session, user, {"vcf": body.vcf})
    params = body.model_dump() | {"format": 2}  # so that no verdict of 0.1.0 is reused
    return job_view(jobs.submit(store, user, "identity", params, run))
