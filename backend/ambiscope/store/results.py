"""Taking in a finished run's folder, from a worker or from elsewhere."""

import shutil
import tempfile
import time
from pathlib import Path
from typing import Self

from pydantic import BaseModel, model_validator
from sqlalchemy.orm import Session

from ambiscope.base import run_folder
from ambiscope.base.analyses import ANALYSES, analysis_path
from ambiscope.base.columns import CALLS, Call
from ambiscope.base.corrected import CORRECTED_FOLDER, CORRECTED_H5
from ambiscope.base.counts import MODALITIES, Modality
from ambiscope.base.profiles import PROFILES
from ambiscope.qc.droplets import tested_doublets
from ambiscope.qc.exports.tables import safe_file_name
from ambiscope.qc.integrity import check_run
from ambiscope.store.database import Store
from ambiscope.store.droplets import insert_droplets
from ambiscope.store.folders import flush, move_into_place, size_of
from ambiscope.store.tables import RunRow, User, new_id
from ambiscope.store.usage import require_room

DOWNLOADS = ("droplets.tsv", "donors.tsv", "summary.json", CORRECTED_H5)
OWNER_DOWNLOADS = (run_folder.LEARNED_GENOTYPES,)  # sharing results does not share genotypes
_OTHER_RESULTS = ("counts", CORRECTED_FOLDER, PROFILES, ANALYSES)


class Overview(BaseModel):
    """What a list of runs shows of a finished one."""

    droplets: int
    calls: dict[Call, int | None]  # None for doublets where none were tested for
    donors: int
    median_rho: dict[Modality, float | None]  # in singlets, for each modality of the run
    alerts: int

    @model_validator(mode="after")
    def _no_doublets_without_donors(self) -> Self:
        """0.1.0 stored a zero for these."""
        if not self.donors and not self.calls["doublet"]:
            self.calls["doublet"] = None
        return self


def download_name(run: RunRow, file: str) -> str:
    """With part of the run's id, since runs may share a name."""
    return f"{safe_file_name(run.name)}_{run.id[:8]}_{file}"


def overview_of(result: run_folder.Run) -> Overview:
    table = result.droplets
    singlets = table[table["call"] == "singlet"]
    rho = {m: singlets[f"rho_{m}"].dropna() for m in MODALITIES}
    calls: dict[Call, int | None] = {call: int((table["call"] == call).sum()) for call in CALLS}
    if not tested_doublets(result):
        calls["doublet"] = None
    return Overview(
        droplets=len(table),
        calls=calls,
        donors=int((result.donors["status"] != "absent").sum()),
        median_rho={
            m: rho[m].median() if len(rho[m]) else None for m in result.summary.fitted.modalities
        },
        alerts=len(result.summary.alerts),
    )


def store_result(
    store: Store, session: Session, run: RunRow, result: run_folder.Run, overview: Overview
) -> None:
    """Rows, folder and state, all under one commit: the run is stored whole or not at all."""
    run.overview = overview.model_dump()
    insert_droplets(store, session, run.id, result.droplets)
    run.size = size_of(result.folder)
    if run.origin == "demo":  # its inputs are no uploads, and would not be counted
        run.size += size_of(store.folders.kept(run.id))
    run.state, run.finished_at = "done", time.time()
    move_into_place(result.folder, store.folders.result(run.id))


def store_analysis(store: Store, session: Session, run: RunRow, file: Path) -> None:
    """Move a file among a finished run's analyses, in place of any of its name."""
    target = analysis_path(store.folders.result(run.id), file.name)
    run.size += file.stat().st_size - (target.stat().st_size if target.exists() else 0)
    target.parent.mkdir(exist_ok=True)
    file.replace(target)


def import_run(store: Store, user: User, folder: Path, name: str) -> RunRow:
    """Copy in a folder that `ambiscope run` wrote, unless it is damaged."""
    check_run(run_folder.Run(folder))
    return add_run(store, user, folder, name)


def add_run(store: Store, user: User, folder: Path, name: str) -> RunRow:
    """Copy in a folder that is known to be whole."""
    source = run_folder.Run(folder)
    overview = overview_of(source)
    with tempfile.TemporaryDirectory(prefix="import-", dir=store.folders.scratch("")) as scratch:
        copy = Path(scratch, "result")
        copy.mkdir()
        for entry in (folder / name for name in DOWNLOADS + OWNER_DOWNLOADS + _OTHER_RESULTS):
            for path in (entry, *entry.rglob("*")):
                if path.is_dir():
                    (copy / path.relative_to(folder)).mkdir()
                elif path.is_file():
                    shutil.copyfile(path, copy / path.relative_to(folder))
        flush(copy)
        source.folder = copy
        settings = source.summary.settings.model_dump(mode="json")
        run = RunRow(id=new_id(), owner_id=user.id, name=name, origin="import", settings=settings)
        with store.write() as session:
            require_room(store, session, user, size_of(copy))
            session.add(run)
            store_result(store, session, run, source, overview)
    return run
