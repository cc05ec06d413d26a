"""Studies: making them, changing what they are made of, and storing what was assembled."""

import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path

from pydantic import BaseModel
from sqlalchemy import delete
from sqlalchemy.orm import Session

from ambiscope.base.settings import Settings
from ambiscope.base.study_folder import read_study_summary
from ambiscope.base.user_files.donor_table import DonorTable
from ambiscope.qc.study.headline import donors_found, mix_ups
from ambiscope.store import attachments, dispatch, files, libraries, runs, trash
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal, not_found
from ambiscope.store.folders import move_into_place, size_of
from ambiscope.store.tables import STOPPED, Attachment, Job, Origin, RunRow, StudyLibrary, User
from ambiscope.store.usage import require_room

_DONOR_TABLE = "donor table"  # the kind of attachment, and its name


@dataclass(frozen=True)
class WantedLibrary:
    """One of the user's runs, or the files and settings of a new one.

    A run that was imported has no files here, and so takes any that are given with it.
    """

    name: str | None
    run_id: str | None = None
    inputs: files.FileIds = field(default_factory=dict)
    settings: Settings = field(default_factory=Settings)
    expected: list[str] = field(default_factory=list)
    covariates: dict[str, str] = field(default_factory=dict)


class StudyOverview(BaseModel):
    """What a list of studies shows of a finished one."""

    donors: int
    mix_ups: int | None  # None where no identity could be checked


def _own_run(session: Session, user: User, run_id: str) -> RunRow:
    run = runs.readable_in(session, user, run_id)
    if run.owner_id != user.id:
        cause = "A study reads its runs' genotypes, and this one is only shared with you."
        raise Refusal(403, "read_only", cause, f"Ask {run.owner.name} to make the study.", run.name)
    return run


def set_libraries(session: Session, study: RunRow, wanted: Sequence[WantedLibrary]) -> None:
    rows = []
    for position, each in enumerate(wanted):
        if each.run_id:
            run = _own_run(session, study.owner, each.run_id)
            if run.origin == "import":
                runs.set_inputs(session, run, files.by_role(session, study.owner, each.inputs))
        else:
            run = runs.queue_on_files(session, study.owner, each.name, each.inputs, each.settings)
        row = StudyLibrary(study_id=study.id, position=position, run_id=run.id)
        row.name = each.name or run.name
        row.expected, row.covariates = each.expected, each.covariates
        rows.append(row)
    names, run_ids = Counter(row.name for row in rows), Counter(row.run_id for row in rows)
    for row in rows:
        if run_ids[row.run_id] > 1:
            raise Refusal(422, "bad_request", "Its run is given twice.", "Give it once.", row.name)
        if names[row.name] > 1:
            cause, remedy = "Several libraries have this name.", "Give each a name of its own."
            raise Refusal(422, "bad_request", cause, remedy, row.name)
    session.execute(delete(StudyLibrary).where(StudyLibrary.study_id == study.id))
    session.add_all(rows)


def set_donor_table(
    store: Store, session: Session, study: RunRow, table: DonorTable | None
) -> None:
    session.execute(
        delete(Attachment).where(Attachment.run_id == study.id, Attachment.kind == _DONOR_TABLE)
    )
    if table:
        attachments.write(store, session, study, _DONOR_TABLE, _DONOR_TABLE, table.model_dump())


def donor_table_of(store: Store, study: RunRow) -> DonorTable | None:
    with store.read() as session:
        stored = session.get(Attachment, (study.id, _DONOR_TABLE, _DONOR_TABLE))
    return DonorTable.model_validate(stored.content) if stored else None


def _new_study(store: Store, session: Session, user: User, name: str, origin: Origin) -> RunRow:
    require_room(store, session, user)
    study = RunRow(owner_id=user.id, kind="study", name=name, origin=origin, settings={})
    session.add(study)
    session.flush()
    return study


def create_study(
    store: Store, user: User, name: str, wanted: Sequence[WantedLibrary], table: DonorTable | None
) -> RunRow:
    """Queue it with all of its new runs, or with none."""
    with store.write() as session:
        study = _new_study(store, session, user, name, "files")
        set_libraries(session, study, wanted)
        set_donor_table(store, session, study, table)
        libraries.assemble_anew(session, study)
    dispatch.send(store, "long")
    return study


def create_demo_study(store: Store, user: User) -> RunRow:
    with store.write() as session:
        study = _new_study(store, session, user, "Demo: a study with planted swaps", "demo")
        session.add(
            Job(owner_id=user.id, run_id=study.id, task="demo_study", lane="long", params={})
        )
    dispatch.send(store, "long")
    return study


def change_study(
    store: Store, study: RunRow, wanted: Sequence[WantedLibrary] | None, table: DonorTable | None
) -> None:
    """Assemble it again, with this donor table. Without `wanted`, its libraries stay."""
    with store.write() as session:
        study = runs.current(session, study)
        if wanted:
            set_libraries(session, study, wanted)
        elif not libraries.of_study(session, study.id):
            raise not_found("library")  # a demo that has not made its own yet
        set_donor_table(store, session, study, table)
        require_room(store, session, study.owner)
        libraries.assemble_anew(session, study)
    dispatch.send(store, "long")


def retry_study(store: Store, study: RunRow) -> None:
    """Queue again whatever failed or was cancelled, but for libraries whose files are deleted."""
    with store.write() as session:
        study = runs.current(session, study)
        stopped = [
            run
            for run in (study, *(library.run for library in libraries.of_study(session, study.id)))
            if run.state in STOPPED and all(i.file_id for i in runs.inputs_of(session, run))
        ]
        if not stopped:
            cause = "Nothing in this study has stopped and still has its files."
            raise Refusal(409, "not_stopped", cause)
        require_room(store, session, study.owner)
        for run in stopped:
            runs.queue_again(session, run)
    dispatch.send(store, "long")


def store_assembled(store: Store, session: Session, study: RunRow, folder: Path) -> None:
    summary = read_study_summary(folder)
    overview = StudyOverview(donors=donors_found(summary), mix_ups=mix_ups(summary))
    study.overview, study.size = overview.model_dump(), size_of(folder)
    study.state, study.finished_at = "done", time.time()
    trash.discard(store, session, store.folders.exports(study.id))
    move_into_place(folder, store.folders.result(study.id))
