"""A study as the list and its page show it, finished or not."""

from typing import Literal

from ambiscope.server.fields import Moment, View
from ambiscope.store import libraries, runs, shares
from ambiscope.store.database import Store
from ambiscope.store.errors import Problem, not_found
from ambiscope.store.progress import Progress, progress_of
from ambiscope.store.studies import StudyOverview
from ambiscope.store.tables import RunRow, State, StudyLibrary, User


class StudyLibraryView(View):
    name: str
    run_id: str
    expected: list[str]  # donors; with none, the run's own list
    covariates: dict[str, str]
    state: State
    progress: Progress
    error: Problem | None


class StudyView(View):
    kind: Literal["study"]
    id: str
    name: str
    owner: str
    mine: bool  # False: shared with this user, who can only read it
    readers: list[str]  # those it is shared with; told only to its owner
    state: State
    progress: Progress  # of its assembly, which waits for the libraries
    error: Problem | None
    libraries: list[StudyLibraryView]
    overview: StudyOverview | None
    size: int  # bytes, without its runs
    created_at: Moment
    finished_at: Moment | None


def study_views(store: Store, user: User, study_id: str | None = None) -> list[StudyView]:
    found = runs.list_runs(store, user, study_id, "study")
    with store.read() as session:
        members = {study.id: libraries.of_study(session, study.id) for study in found}
    their_runs = [library.run for each in members.values() for library in each]
    progress = progress_of(store, [*found, *their_runs])
    readers = shares.readers_by_run(store, user)

    def library_view(library: StudyLibrary) -> dict[str, object]:
        run = library.run
        told = {"state": run.state, "progress": progress[run.id], "error": run.error}
        return vars(library) | told

    def state_of(study: RunRow) -> State:
        is_begun = any(library.run.state == "running" for library in members[study.id])
        return "running" if study.state == "queued" and is_begun else study.state

    return [
        StudyView.model_validate(
            vars(study)
            | {"owner": study.owner.name, "mine": study.owner_id == user.id}
            | {"progress": progress[study.id], "readers": readers.get(study.id, [])}
            | {"state": state_of(study), "libraries": [*map(library_view, members[study.id])]}
        )
        for study in found
    ]


def study_view(store: Store, user: User, study: RunRow) -> StudyView:
    """The study as it is now."""
    for view in study_views(store, user, study.id):
        return view
    raise not_found("study")
