"""Following, stopping, sharing and deleting studies, by the same rules as runs."""

from typing import Annotated

from fastapi import APIRouter, Query

from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.server.dashboard.additions import QueryName
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.fields import View
from ambiscope.server.files import FileView, file_view
from ambiscope.server.runs import RunName
from ambiscope.server.studies.dependencies import OwnedStudy, ReadableStudy
from ambiscope.server.studies.views import StudyView, study_view, study_views
from ambiscope.store import attachments, boards, deletion, runs, shares, studies, study_boards
from ambiscope.store.attachments import CUTOFF_SETS

router = APIRouter(prefix="/studies")


class StudyCutoffSet(View):
    name: str
    cutoffs: StudyCutoffs


@router.get("")
def list_studies(store: TheStore, user: CurrentUser) -> list[StudyView]:
    """The user's own studies and those shared with the user, newest first."""
    return study_views(store, user)


@router.get("/{study_id}")
def get_study(study: ReadableStudy, store: TheStore, user: CurrentUser) -> StudyView:
    return study_view(store, user, study)


@router.patch("/{study_id}")
def rename_study(body: RunName, study: OwnedStudy, store: TheStore, user: CurrentUser) -> StudyView:
    runs.rename_run(store, study, body.name)
    return study_view(store, user, study)


@router.post("/{study_id}/cancel")
def cancel_study(study: OwnedStudy, store: TheStore, user: CurrentUser) -> StudyView:
    """Stop it, and those of its runs that are under way."""
    runs.cancel_run(store, study)
    return study_view(store, user, study)


@router.post("/{study_id}/retry")
def retry_study(study: OwnedStudy, store: TheStore, user: CurrentUser) -> StudyView:
    """Go on with the libraries that failed or were cancelled, and assemble the study again."""
    studies.retry_study(store, study)
    return study_view(store, user, study)


@router.delete("/{study_id}", status_code=204)
def delete_study(
    study: OwnedStudy,
    store: TheStore,
    with_runs: Annotated[bool, Query(description="Also its runs that are in no other.")] = False,
) -> None:
    """Uploads stay."""
    for run_id in deletion.delete_run(store, study, with_runs):
        boards.forget(run_id)
    study_boards.forget_all()


@router.get("/{study_id}/inputs")
def list_deletable_study_inputs(study: OwnedStudy, store: TheStore) -> list[FileView]:
    """The uploads that only its runs use: what DELETE would delete."""
    return [file_view(store, file) for file in deletion.sole_uploads(store, study)]


@router.delete("/{study_id}/inputs")
def delete_study_inputs(study: OwnedStudy, store: TheStore, user: CurrentUser) -> StudyView:
    """Delete the uploads that only its runs use, and keep the results."""
    deletion.delete_inputs(store, study)
    return study_view(store, user, study)


@router.put("/{study_id}/shares/{user_name}")
def share_study(user_name: str, study: OwnedStudy, store: TheStore) -> list[str]:
    """Let a user read the study and each of its runs. Gives all who may."""
    shares.share(store, study, user_name)
    return shares.readers(store, study)


@router.delete("/{study_id}/shares/{user_name}")
def unshare_study(user_name: str, study: OwnedStudy, store: TheStore) -> list[str]:
    shares.unshare(store, study, user_name)
    return shares.readers(store, study)


@router.get("/{study_id}/cutoff-sets")
def list_study_cutoff_sets(study: ReadableStudy, store: TheStore) -> list[StudyCutoffSet]:
    saved = attachments.of_kind(store, study, CUTOFF_SETS)
    return [StudyCutoffSet(name=name, cutoffs=StudyCutoffs(**each)) for name, each in saved.items()]


@router.put("/{study_id}/cutoff-sets", status_code=204)
def save_study_cutoff_set(
    name: QueryName, body: StudyCutoffs, study: OwnedStudy, store: TheStore
) -> None:
    attachments.put(store, study, CUTOFF_SETS, name, body.model_dump())


@router.delete("/{study_id}/cutoff-sets", status_code=204)
def delete_study_cutoff_set(name: QueryName, study: OwnedStudy, store: TheStore) -> None:
    attachments.delete(store, study, CUTOFF_SETS, name)
