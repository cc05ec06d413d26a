"""The owner's cell types, which take the place of a study's shared clusters."""

from typing import Literal

from fastapi import APIRouter, Request, Response

from ambiscope.server.dashboard.additions import FILE_BODY, QueryName, received_table
from ambiscope.server.dependencies import CurrentUser, TheStore
from ambiscope.server.studies.dependencies import FinishedStudy, OwnedStudy
from ambiscope.store import labels, runs

router = APIRouter(prefix="/studies/{study_id}")

StudyTableKind = Literal["cell_types"]


@router.get("/tables")
def list_study_tables(study: FinishedStudy, store: TheStore) -> list[labels.TableView]:
    return labels.list_tables(store, study)


@router.put("/tables/{kind}", openapi_extra=FILE_BODY, response_model=labels.AddedTable)
async def add_study_table(
    kind: StudyTableKind,
    file: QueryName,
    request: Request,
    study: OwnedStudy,
    store: TheStore,
    user: CurrentUser,
) -> Response:
    """The body is the file: cells, named as in cells.h5ad, and their types.

    It answers once a worker has read it, and replaces any earlier table.
    """
    return await received_table(kind, file, request, runs.require_done(study), store, user)


@router.delete("/tables/{kind}", status_code=204)
def remove_study_table(
    kind: StudyTableKind, file: QueryName, study: OwnedStudy, store: TheStore
) -> None:
    labels.remove_table(store, study, kind, file)
