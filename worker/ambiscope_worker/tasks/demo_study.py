"""The second demo: a simulated study's files, and an ordinary run queued for each library."""

import shutil

from sqlalchemy.orm import Session

from ambiscope.base.user_files.donor_table import read_donor_table
from ambiscope.core.checks.combination import paths_by_role
from ambiscope.core.simulation import STUDY_PRESETS
from ambiscope.core.simulation.study import DONOR_TABLE, SHEET, simulate_study
from ambiscope.store import queue, runs, studies
from ambiscope.store.folders import flush, move_into_place
from ambiscope.store.studies import WantedLibrary
from ambiscope.study.sheet import planned
from ambiscope_worker.context import JobContext

SEED = 1


def run(job: JobContext) -> None:
    store, made, kept = job.store, job.scratch / "study", job.scratch / "kept"
    simulate_study(STUDY_PRESETS["demo-study"], SEED, made, job.threads, job.progress)
    plans, table = planned(made / SHEET), read_donor_table(made / DONOR_TABLE)
    for plan in plans:
        for role, paths in paths_by_role(plan.inputs).items():
            for path in paths:
                (kept / plan.name / role).mkdir(parents=True, exist_ok=True)
                shutil.copy(path, kept / plan.name / role)
    flush(kept)

    def commit(session: Session) -> None:
        study, wanted = runs.current(session, job.run), []
        for plan in plans:
            name = f"Demo study: {plan.name}"
            queued = runs.queue_run(session, study.owner, name, "demo", plan.settings, {})
            move_into_place(kept / plan.name, store.folders.kept(queued.id))
            wanted.append(WantedLibrary(plan.name, queued.id))
        studies.set_libraries(session, study, wanted)
        studies.set_donor_table(store, session, study, table)
        queue.add_steps(session, job.row, [("assemble", {})])

    job.commits.append(commit)
