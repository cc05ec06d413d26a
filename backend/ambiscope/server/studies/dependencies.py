"""What the routes of a study ask for."""

from typing import Annotated

from fastapi import Depends, Query, Request
from pydantic import Field

from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.figures import StudyBoard
from ambiscope.qc.study.selection import StudySelection
from ambiscope.server.dashboard.dependencies import CutoffsQuery
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.store import runs
from ambiscope.store.study_boards import board_of
from ambiscope.store.tables import RunRow


def _readable(study_id: str, store: TheStore, user: CurrentUser) -> RunRow:
    return runs.readable_run(store, user, study_id, "study")


ReadableStudy = Annotated[RunRow, Depends(_readable)]


async def _owned(study: ReadableStudy, user: CurrentUser) -> RunRow:
    return runs.require_owner(study, user)


async def _finished(study: ReadableStudy) -> RunRow:
    return runs.require_done(study)


OwnedStudy = Annotated[RunRow, Depends(_owned)]
FinishedStudy = Annotated[RunRow, Depends(_finished)]


def _board(study: FinishedStudy, store: TheStore) -> StudyBoard:
    return board_of(store, study)


TheStudyBoard = Annotated[StudyBoard, Depends(_board)]


class _StudyCutoffsQuery(CutoffsQuery):
    """Exceptions can be given only as JSON."""

    exclude_libraries: list[str] = Field([], description="The libraries to drop.")


def _selection(
    query: Annotated[_StudyCutoffsQuery, Query()], request: Request, board: TheStudyBoard
) -> StudySelection:
    selection = StudySelection(board.study, query.parsed(request, StudyCutoffs))
    for cause in selection.unknown_names():
        query.meet_missing(cause)
    return selection


LinkedSelection = Annotated[StudySelection, Depends(_selection)]
