"""Which runs are the libraries of which studies."""

from collections.abc import Sequence

from sqlalchemy import delete, select
from sqlalchemy.orm import Session

from ambiscope.store.database import Store
from ambiscope.store.tables import Job, RunRow, StudyLibrary, User


def of_study(session: Session, study_id: str) -> Sequence[StudyLibrary]:
    """In order, each with its `run`. A run that is no study has none."""
    query = select(StudyLibrary).where(StudyLibrary.study_id == study_id)
    return session.scalars(query.order_by(StudyLibrary.position)).all()


def studies_with(session: Session, run: RunRow) -> Sequence[RunRow]:
    holders = select(StudyLibrary.study_id).where(StudyLibrary.run_id == run.id)
    return session.scalars(select(RunRow).where(RunRow.id.in_(holders))).all()


def studies_by_run(store: Store, owner: User) -> dict[str, list[RunRow]]:
    """The studies of each of this user's own runs that is in any."""
    pairs = select(StudyLibrary.run_id, RunRow).join(RunRow, RunRow.id == StudyLibrary.study_id)
    found: dict[str, list[RunRow]] = {}
    with store.read() as session:
        for run_id, study in session.execute(pairs.where(RunRow.owner_id == owner.id)):
            found.setdefault(run_id, []).append(study)
    return found


def assemble_anew(session: Session, study: RunRow) -> None:
    """Its jobs go, since what they made or are making is of the study as it was."""
    session.execute(delete(Job).where(Job.run_id == study.id))
    study.state, study.error, study.overview, study.finished_at = "queued", None, None, None
    ids = {"owner_id": study.owner_id, "run_id": study.id}
    session.add(Job(task="assemble", lane="long", params={}, **ids))
