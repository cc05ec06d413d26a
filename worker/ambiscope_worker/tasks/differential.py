"""Differential features against the ambient cutoff, for the dashboard."""

from ambiscope.qc.differential.curve import differential_curve
from ambiscope.qc.differential.design import Contrast
from ambiscope.qc.figures.differential import curve_frame
from ambiscope.qc.study.contrast import StudyContrast
from ambiscope.qc.study.differential import study_curve
from ambiscope.store.tables import Json
from ambiscope_worker.context import JobContext
from ambiscope_worker.labelled import labelled_droplets, labelled_study


def run(job: JobContext) -> Json:
    asked = job.params["contrast"]
    if job.run.kind == "study":
        curve = study_curve(labelled_study(job), StudyContrast(**asked), job.progress)
    else:
        curve = differential_curve(labelled_droplets(job), Contrast(**asked), job.progress)
    return {"curve": curve.model_dump(), "frame": curve_frame(curve).model_dump()}
