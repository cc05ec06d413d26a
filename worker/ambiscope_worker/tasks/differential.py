"""Differential features against the ambient cutoff, for the dashboard."""

from ambiscope.qc.differential.curve import differential_curve
from ambiscope.qc.differential.design import Contrast
from ambiscope.qc.figures.differential import curve_frame
from ambiscope.store.boards import load_droplets
from ambiscope.store.tables import Json
from ambiscope_worker.context import JobContext
from ambiscope_worker.execution import job_task


@job_task("differential")
def run(job: JobContext) -> Json:
    droplets = load_droplets(job.store, job.run)
    curve = differential_curve(droplets, Contrast(**job.params["contrast"]), job.progress)
    return {"curve": curve.model_dump(), "frame": curve_frame(curve).model_dump()}
