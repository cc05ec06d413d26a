"""Counting one part of a run's alignments."""

from ambiscope.base.counts_file import load_counts
from ambiscope.core.counting import Part, count_part
from ambiscope.store.folders import move_into_place
from ambiscope_worker.context import JobContext
from ambiscope_worker.execution import job_task


@job_task("part")
def run(job: JobContext) -> None:
    parts, out = job.store.folders.parts(job.run.id), job.scratch / f"{job.row.position}.part"
    report = job.as_one_stage("Counting reads")
    report("", 0)
    sites, part = load_counts(parts).sites, Part.model_validate(job.params)
    count_part(job.run_inputs(), job.settings, sites, part, out, job.threads, report)
    job.commits.append(lambda _: move_into_place(out, parts / out.name))
