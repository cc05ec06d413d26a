"""What a task is given."""

import threading
import time
from collections.abc import Callable
from functools import cached_property
from pathlib import Path

from sqlalchemy.orm import Session

from ambiscope.base.errors import InputError
from ambiscope.base.progress import Progress
from ambiscope.base.settings import Inputs, Settings
from ambiscope.store import files, queue, results, runs
from ambiscope.store.database import Store
from ambiscope.store.folders import flush
from ambiscope.store.tables import Job, Json, RunRow
from ambiscope_worker.staging import Staging


class JobContext:
    def __init__(self, store: Store, job: Job, threads: int) -> None:
        assert job.claim
        self.store, self.row, self.threads = store, job, threads
        self.params = job.params
        self.scratch = store.folders.scratch(job.claim)  # the task's own, deleted when it ends
        self.folder = store.folders.job(job.id)  # what the server put there for it
        self.staging = Staging(store, self.scratch / "inputs")
        self.lost = threading.Event()
        self.commits: list[Callable[[Session], None]] = []  # done in the job's last transaction
        self._stages: dict[str, tuple[float, float]] = {}
        self._reported = time.monotonic()

    @cached_property
    def run(self) -> RunRow:
        return queue.run_of(self.store, self.row)

    @property
    def result_folder(self) -> Path:
        """The finished run's folder, for a job on a run. Only to be read."""
        return self.store.folders.result(self.run.id)

    @property
    def settings(self) -> Settings:
        return Settings(**self.run.settings)

    def run_inputs(self) -> Inputs:
        chosen = runs.input_files(self.store, self.run)
        return self.staging.inputs(chosen, self.store.folders.kept(self.run.id))

    def surviving(self, role: str) -> list[Path]:
        """A finished run's files in one role, or none if they are no longer there."""
        given = runs.surviving_files(self.store, self.run, role)
        try:
            links = self.staging.links(role, given, "own")
        except InputError:
            return []
        return links + self.staging.kept(self.store.folders.kept(self.run.id)).get(role, [])

    def inputs(self, ids: files.FileIds) -> Inputs:
        """Files of the job's owner, by role, as the core takes them."""
        return self.staging.inputs(files.files_of_job(self.store, self.row, ids))

    def keep_analysis(self, name: str) -> None:
        """The file of this name in `scratch` joins the run's analyses when the job is done."""

        def commit(session: Session) -> None:
            run = runs.current(session, self.run)
            results.store_analysis(self.store, session, run, self.scratch / name)

        _ = self.run  # read before the writer's lock is taken
        flush(self.scratch)
        self.commits.append(commit)

    def progress(self, stage: str, done: float) -> None:
        if self.lost.is_set():
            raise queue.ClaimLost
        now = time.monotonic()
        stages = self._stages if stage in self._stages else self.stages(all_done=True)
        seconds = stages.get(stage, (0, 0))[1] + now - self._reported
        self._stages, self._reported = stages | {stage: (float(done), seconds)}, now

    def as_one_stage(self, stage: str) -> Progress:
        return lambda _, done: self.progress(stage, done)

    def stages(self, all_done: bool = False) -> Json:
        return {n: (1.0 if all_done else done, s) for n, (done, s) in self._stages.items()}
