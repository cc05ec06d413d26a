"""A finished run's droplets, for a job whose result depends on the run's tables."""

from sqlalchemy.orm import Session

from ambiscope.qc.droplets import Droplets
from ambiscope.store import attachments, boards
from ambiscope.store.tables import Job
from ambiscope_worker.context import JobContext


def labelled_droplets(job: JobContext) -> Droplets:
    """A job is reused for the tables that it was asked for with, unless it was done with others."""

    def never_reuse(session: Session) -> None:
        session.get_one(Job, job.row.id).params = job.params | {"tables": None}

    droplets = boards.load_droplets(job.store, job.run)
    if attachments.versions(job.store, job.run, boards.TABLES) != job.params.get("tables"):
        job.commits.append(never_reuse)
    return droplets
