"""Counting one part of a run's alignments."""

from ambiscope.core.counting import Part, count_part
from ambiscope.store.folders import move_into_place
from ambiscope_worker.context import JobContext
from ambiscope_worker.sites import planned_sites


def run(job: JobContext) -> None:
    parts, out = job.store.folders.parts(job.run.id), job.scratch / f"{job.row.position}.part"
    report = job.as_one_stage("Counting reads")
    report("", 0)
    inputs, part = job.run_inputs(), Part.model_validate(job.params)
    count_part(inputs, job.settings, planned_sites(job, inputs), part, out, job.threads, report)
    job.commits.append(lambda _: move_into_place(out, parts / out.name))
