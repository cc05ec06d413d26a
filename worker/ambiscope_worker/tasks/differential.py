"""Differential features against the ambient cutoff, for the dashboard."""

from ambiscope.qc.differential.curve import differential_curve
from ambiscope.qc.differential.design import Contrast
from ambiscope.qc.figures.differential import curve_frame
from ambiscope.store.tables import Json
from ambiscope_worker.context import JobContext
from ambiscope_worker.execution import job_task
from ambiscope_worker.labelled import labelled_droplets


@job_task("differential")
def run(job: JobContext) -> Json:
    droplets = labelled_droplets(job)
    curve = differential_curve(droplets, Contrast(**job.params["contrast"]), job.progress)
    return {"curve": curve.model_dump(), "frame": curve_frame(curve).model_dump()}
