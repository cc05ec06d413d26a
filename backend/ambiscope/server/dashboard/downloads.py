"""Files of the kept droplets. The cutoffs are in the link, so that a browser can follow it."""

import tempfile
import threading
from collections.abc import Callable
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Annotated

from fastapi import APIRouter, Query
from fastapi.responses import FileResponse
from starlette.background import BackgroundTask

from ambiscope.qc.exports.catalogue import Source, offered_exports
from ambiscope.qc.exports.tables import write_csv
from ambiscope.qc.matching import matched_groups
from ambiscope.server.dashboard.dependencies import LinkedSelection, TheBoard
from ambiscope.server.dependencies import FinishedRun, TheStore
from ambiscope.server.fields import View
from ambiscope.store.database import Store
from ambiscope.store.errors import not_found
from ambiscope.store.results import download_name
from ambiscope.store.tables import Run

router = APIRouter()

_counts_in_memory = threading.Lock()  # they can take gigabytes, so for one export at a time

Threshold = Annotated[float, Query(ge=0, le=1, description="Parts low from high ambient.")]


def _download(store: Store, run: Run, file: str, write: Callable[[Path], object]) -> FileResponse:
    scratch = tempfile.TemporaryDirectory(prefix="export-", dir=store.folders.scratch(""))
    path = Path(scratch.name, file)
    try:
        write(path)
    except BaseException:
        scratch.cleanup()
        raise
    return FileResponse(
        path,
        filename=download_name(run, file),
        media_type="application/octet-stream",
        background=BackgroundTask(scratch.cleanup),
    )


@router.get("/exports/{file}", response_class=FileResponse)
def export(
    file: str, selection: LinkedSelection, run: FinishedRun, board: TheBoard, store: TheStore
) -> FileResponse:
    """One of the files that the dashboard lists, such as barcodes.txt."""
    if not (chosen := offered_exports(board.droplets).get(file)):
        raise not_found("export")
    source = Source(board, selection, run.name, partial(download_name, run))
    with _counts_in_memory if chosen.file.endswith(".h5ad") else nullcontext():
        return _download(store, run, chosen.file, lambda path: chosen.write(source, path))


class Matched(View):
    pairs: int


@router.get("/matched")
def count_matched(threshold: Threshold, selection: LinkedSelection) -> Matched:
    return Matched(pairs=len(matched_groups(selection, threshold)) // 2)


@router.get("/matched.csv", response_class=FileResponse)
def export_matched(
    threshold: Threshold, selection: LinkedSelection, run: FinishedRun, store: TheStore
) -> FileResponse:
    """Low- and high-ambient singlets, paired by cell type and depth."""
    table = matched_groups(selection, threshold)
    return _download(store, run, "matched.csv", lambda path: write_csv(table, path))
