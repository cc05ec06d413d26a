"""Deleting a run or a study, and the uploads that only it uses."""

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ambiscope.store import files, libraries, trash
from ambiscope.store.database import Store
from ambiscope.store.errors import Refusal
from ambiscope.store.tables import File, Job, RunInput, RunRow, StudyLibrary


def _sole_runs(session: Session, run: RunRow) -> list[str]:
    """The run itself, and if it is a study, those of its runs that are in no other."""
    shared = select(StudyLibrary.run_id).where(StudyLibrary.study_id != run.id)
    own = select(StudyLibrary.run_id).where(StudyLibrary.study_id == run.id)
    return [run.id, *session.scalars(own.where(StudyLibrary.run_id.not_in(shared)))]


def delete_run(store: Store, run: RunRow, with_libraries: bool = False) -> list[str]:
    """Delete it with its droplets, jobs, attachments and folder, and give the ids of all that went.

    Uploads stay.
    """
    with store.write() as session:
        for study in libraries.studies_with(session, run):
            cause = f"The study {study.name} needs this run."
            raise Refusal(409, "run_in_use", cause, "Take it out of the study, or delete that.")
        ids = _sole_runs(session, run) if with_libraries else [run.id]
        job_ids = session.scalars(select(Job.id).where(Job.run_id.in_(ids))).all()
        folders = (*map(store.folders.run, ids), *map(store.folders.job, job_ids))
        trash.discard_for_user(store, session, *folders)
        for run_id in ids:  # a study before its runs
            session.execute(delete(RunRow).where(RunRow.id == run_id))
    trash.empty(store)
    return ids


def sole_uploads(store: Store, run: RunRow) -> list[File]:
    """The uploads that only this run uses, or only this study."""
    with store.read() as session:
        inside = RunInput.run_id.in_(_sole_runs(session, run))
        own = select(RunInput.file_id).where(inside)
        others = select(RunInput.run_id).where(RunInput.file_id == File.id, ~inside)
        alone = select(File).where(File.id.in_(own), File.server_path.is_(None), ~others.exists())
        return list(session.scalars(alone.order_by(File.name)))


def delete_inputs(store: Store, run: RunRow) -> None:
    """Its results stay."""
    for file in sole_uploads(store, run):
        files.delete_file(store, run.owner, file.id)
