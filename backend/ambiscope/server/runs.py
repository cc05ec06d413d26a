"""Runs: starting them, following them, and deleting them."""

from typing import Literal

from fastapi import APIRouter
from pydantic import Field

from ambiscope.base.settings import Settings
from ambiscope.server.dependencies import (
    CurrentUser,
    OwnedRun,
    ReadableRun,
    TheStore,
)
from ambiscope.server.fields import Body, InputIds, Moment, Name, View
from ambiscope.server.files import FileView, file_view
from ambiscope.store import boards, deletion, libraries, refits, runs, shares
from ambiscope.store.database import Store
from ambiscope.store.errors import Problem, not_found
from ambiscope.store.progress import Progress, progress_of
from ambiscope.store.results import Overview
from ambiscope.store.tables import Origin, RunRow, State, User

router = APIRouter(prefix="/runs", tags=["runs"])


class NewRun(Body):
    name: Name | None = None
    inputs: InputIds = Field({})
    settings: Settings = Settings()


class RunName(Body):
    name: Name


class InputView(View):
    role: str
    name: str
    file_id: str | None  # None once the file is deleted


class InStudy(View):
    id: str
    name: str
    readers: list[str]  # they can read the run too


class RunView(View):
    kind: Literal["run"]
    id: str
    name: str
    owner: str
    mine: bool  # False: shared with this user, who can only read it
    readers: list[str]  # those it is shared with; told only to its owner
    studies: list[InStudy]  # told only to its owner
    origin: Origin
    parent_id: str | None  # the run whose counts a new fit used
    state: State
    progress: Progress
    error: Problem | None
    inputs: list[InputView]
    settings: Settings
    overview: Overview | None
    size: int  # bytes of results
    created_at: Moment
    finished_at: Moment | None


def run_views(store: Store, user: User, run_id: str | None = None) -> list[RunView]:
    found = runs.list_runs(store, user, run_id)
    progress, readers = progress_of(store, found), shares.readers_by_run(store, user)
    studies = libraries.studies_by_run(store, user)

    def in_study(study: RunRow) -> InStudy:
        return InStudy(id=study.id, name=study.name, readers=readers.get(study.id, []))

    return [
        RunView.model_validate(
            vars(run)
            | {"owner": run.owner.name, "mine": run.owner_id == user.id}
            | {"progress": progress[run.id], "readers": readers.get(run.id, [])}
            | {"studies": [*map(in_study, studies.get(run.id, []))]}
        )
        for run in found
    ]


def run_view(store: Store, user: User, run: RunRow) -> RunView:
    """The run as it is now."""
    for view in run_views(store, user, run.id):
        return view
    raise not_found("run")


@router.get("")
def list_runs(store: TheStore, user: CurrentUser) -> list[RunView]:
    """The user's own runs and those shared with the user, newest first."""
    return run_views(store, user)


@router.post("", status_code=201)
def create_run(body: NewRun, store: TheStore, user: CurrentUser) -> RunView:
    (run,) = runs.create_runs(store, user, [(body.name, body.inputs, body.settings)])
    return run_view(store, user, run)


@router.post("/demo", status_code=201)
def create_demo(store: TheStore, user: CurrentUser) -> RunView:
    """Simulate a small multiome pool, and run on its files."""
    return run_view(store, user, runs.create_demo(store, user))


@router.get("/{run_id}")
def get_run(run: ReadableRun, store: TheStore, user: CurrentUser) -> RunView:
    return run_view(store, user, run)


@router.patch("/{run_id}")
def rename_run(body: RunName, run: OwnedRun, store: TheStore, user: CurrentUser) -> RunView:
    runs.rename_run(store, run, body.name)
    return run_view(store, user, run)


@router.post("/{run_id}/cancel")
def cancel_run(run: OwnedRun, store: TheStore, user: CurrentUser) -> RunView:
    runs.cancel_run(store, run)
    return run_view(store, user, run)


@router.post("/{run_id}/retry")
def retry_run(run: OwnedRun, store: TheStore, user: CurrentUser) -> RunView:
    """Go on with a failed or cancelled run. Parts that were counted are not counted again."""
    runs.retry_run(store, run)
    return run_view(store, user, run)


@router.post("/{run_id}/refit", status_code=201)
def refit_run(body: NewRun, run: OwnedRun, store: TheStore, user: CurrentUser) -> RunView:
    """A new run on this one's counts. Settings and roles that are not given stay as they were.

    Tables and saved sets go along. A new fit that failed or was cancelled can be mended this way.
    """
    new = refits.create_refit(store, run, body.name, body.inputs, body.settings)
    return run_view(store, user, new)


@router.delete("/{run_id}", status_code=204)
def delete_run(run: OwnedRun, store: TheStore) -> None:
    """Stop the run, and delete its droplets, counts, attachments and analyses. Uploads stay.

    A run that is in a study is refused.
    """
    deletion.delete_run(store, run)
    boards.forget(run.id)


@router.get("/{run_id}/inputs")
def list_deletable_inputs(run: OwnedRun, store: TheStore) -> list[FileView]:
    """The uploads that no other run uses: what DELETE would delete."""
    return [file_view(store, file) for file in deletion.sole_uploads(store, run)]


@router.delete("/{run_id}/inputs")
def delete_run_inputs(run: OwnedRun, store: TheStore, user: CurrentUser) -> RunView:
    """Delete the uploads that no other run uses, and keep the results."""
    deletion.delete_inputs(store, run)
    return run_view(store, user, run)


@router.get("/{run_id}/shares")
def list_shares(run: OwnedRun, store: TheStore) -> list[str]:
    """The users who may read this run."""
    return shares.readers(store, run)


@router.put("/{run_id}/shares/{user_name}")
def share_run(user_name: str, run: OwnedRun, store: TheStore) -> list[str]:
    shares.share(store, run, user_name)
    return shares.readers(store, run)


@router.delete("/{run_id}/shares/{user_name}")
def unshare_run(user_name: str, run: OwnedRun, store: TheStore) -> list[str]:
    shares.unshare(store, run, user_name)
    return shares.readers(store, run)
