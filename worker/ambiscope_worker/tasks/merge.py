"""Joining a run's counted parts, and fitting the model to them."""

from ambiscope.base import spill
from ambiscope.core.counting import merge_parts
from ambiscope_worker.context import JobContext
from ambiscope_worker.fitting import fit
from ambiscope_worker.sites import planned_sites


def run(job: JobContext) -> None:
    inputs, parts = job.run_inputs(), job.store.folders.parts(job.run.id)
    report = job.as_one_stage("Merging the parts")
    report("", 0)
    files = sorted(parts.glob("*.part"))
    with spill.into(job.scratch):
        counted = merge_parts(
            inputs, job.settings, planned_sites(job, inputs), files, job.threads, report
        )
    fit(job, inputs, counted)
