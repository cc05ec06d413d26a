"""What an owner keeps with a run: named sets of cutoffs, and tables of labels."""

import tempfile
from pathlib import Path
from typing import Annotated

import anyio
from fastapi import APIRouter, Query, Request, Response
from fastapi.responses import JSONResponse
from starlette.concurrency import run_in_threadpool

from ambiscope.qc.annotations import TableKind
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.server.dependencies import CurrentUser, FinishedRun, OwnedFinishedRun, TheStore
from ambiscope.server.fields import Name, View
from ambiscope.server.waiting import failure, wait_for
from ambiscope.store import attachments, jobs, labels
from ambiscope.store.attachments import CUTOFF_SETS
from ambiscope.store.database import Store
from ambiscope.store.errors import not_found
from ambiscope.store.tables import RunRow, User

router = APIRouter()

FILE_BODY = {
    "requestBody": {"content": {"application/octet-stream": {"schema": {"type": "string"}}}}
}

# In the query, since a name may hold a slash.
QueryName = Annotated[Name, Query()]


class CutoffSet(View):
    name: str
    cutoffs: Cutoffs


@router.get("/cutoff-sets")
def list_cutoff_sets(run: FinishedRun, store: TheStore) -> list[CutoffSet]:
    saved = attachments.of_kind(store, run, CUTOFF_SETS)
    return [CutoffSet(name=name, cutoffs=Cutoffs(**each)) for name, each in saved.items()]


@router.put("/cutoff-sets", status_code=204)
def save_cutoff_set(name: QueryName, body: Cutoffs, run: OwnedFinishedRun, store: TheStore) -> None:
    attachments.put(store, run, CUTOFF_SETS, name, body.model_dump())


@router.delete("/cutoff-sets", status_code=204)
def delete_cutoff_set(name: QueryName, run: OwnedFinishedRun, store: TheStore) -> None:
    attachments.delete(store, run, CUTOFF_SETS, name)


@router.get("/tables")
def list_tables(run: FinishedRun, store: TheStore) -> list[labels.TableView]:
    return labels.list_tables(store, run)


@router.put("/tables/{kind}", openapi_extra=FILE_BODY, response_model=labels.AddedTable)
async def add_table(
    kind: TableKind,
    file: QueryName,
    request: Request,
    run: OwnedFinishedRun,
    store: TheStore,
    user: CurrentUser,
) -> Response:
    """The body is the file: cell types or coordinates by barcode, conditions by donor, or calls.

    It answers once a worker has read it. All but calls replace the run's earlier table.
    """
    return await received_table(kind, file, request, run, store, user)


async def received_table(
    kind: TableKind, file: str, request: Request, run: RunRow, store: Store, user: User
) -> Response:
    with tempfile.TemporaryDirectory(prefix="table-", dir=store.folders.scratch("")) as scratch:
        received = Path(scratch, labels.UPLOADED)
        async with await anyio.open_file(received, "wb") as body:
            async for piece in request.stream():
                await body.write(piece)

        def prepare(folder: Path) -> None:
            received.rename(folder / labels.UPLOADED)

        params = {"kind": kind, "file": file}
        job = await run_in_threadpool(jobs.submit, store, user, "table", params, run, prepare)
    if not (ended := await wait_for(store, job)):
        raise not_found("run")
    return failure(ended) if ended.error else JSONResponse(ended.result)


@router.delete("/tables/{kind}", status_code=204)
def remove_table(kind: TableKind, file: QueryName, run: OwnedFinishedRun, store: TheStore) -> None:
    labels.remove_table(store, run, kind, file)
