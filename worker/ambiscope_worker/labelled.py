"""A finished run or study, for a job whose result depends on the tables that were added to it."""

from sqlalchemy.orm import Session

from ambiscope.qc.droplets import Droplets
from ambiscope.qc.study.reader import Study
from ambiscope.store import attachments, boards
from ambiscope.store.study_boards import load_study
from ambiscope.store.tables import Job
from ambiscope_worker.context import JobContext


def labelled_droplets(job: JobContext) -> Droplets:
    droplets = boards.load_droplets(job.store, job.run)
    _note_other_tables(job)
    return droplets


def labelled_study(job: JobContext) -> Study:
    study = load_study(job.store, job.run.id)
    _note_other_tables(job)
    return study


def _note_other_tables(job: JobContext) -> None:
    """A job is reused for the tables that it was asked for with, unless it was done with others."""

    def never_reuse(session: Session) -> None:
        session.get_one(Job, job.row.id).params = job.params | {"tables": None}

    if attachments.versions(job.store, job.run, boards.TABLES) != job.params.get("tables"):
        job.commits.append(never_reuse)
