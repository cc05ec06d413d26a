"""A run's first job. It does a small run whole, and plans a large one in parts."""

import numpy as np
from sqlalchemy.orm import Session

from ambiscope.base.counts import Counts
from ambiscope.base.counts_file import save_counts
from ambiscope.core.counting import plan_parts
from ambiscope.core.loading.prepare import sites_to_count
from ambiscope.store import queue
from ambiscope.store.folders import flush, move_into_place
from ambiscope.store.workers import live_workers
from ambiscope_worker.context import JobContext
from ambiscope_worker.fitting import fit

# Each part reads the sites and the annotation anew, so a huge file gets larger parts, not more.
_PARTS_PER_WORKER = 12


def run(job: JobContext) -> None:
    store, inputs = job.store, job.run_inputs()
    size = sum(path.stat().st_size for path in inputs.alignments())
    most_parts = _PARTS_PER_WORKER * max(1, len(live_workers(store)))
    part_bytes = max(int(store.config.part_mb * 1e6), size // most_parts, 1)
    if size <= part_bytes:
        fit(job, inputs)
        return

    sites = sites_to_count(inputs, job.settings, job.threads, job.progress)
    parts = plan_parts(inputs, job.settings, part_bytes)
    plan = job.scratch / "plan"
    save_counts(Counts(np.zeros(0, "S1"), sites, {}), plan)
    flush(plan)

    def commit(session: Session) -> None:
        move_into_place(plan, store.folders.parts(job.run.id))
        passes = ("part",) if inputs.vcf else ("search", "part")
        steps = [[(task, part.model_dump(mode="json")) for part in parts] for task in passes]
        queue.add_steps(session, job.row, *steps, [("merge", {})])

    job.commits.append(commit)
