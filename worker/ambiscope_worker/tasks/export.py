"""One of the dashboard's heavy downloads."""

from functools import partial
from pathlib import Path

from ambiscope.base.progress import Progress
from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.exports.catalogue import Source, write_export
from ambiscope.qc.exports.study.catalogue import StudySource, write_study_export
from ambiscope.qc.figures.board import Board
from ambiscope.qc.selection import Selection
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.selection import StudySelection
from ambiscope.store import exports
from ambiscope.store.export_cache import trim_exports
from ambiscope.store.folders import flush, move_into_place
from ambiscope.store.results import download_name
from ambiscope_worker.context import JobContext
from ambiscope_worker.labelled import labelled_droplets, labelled_study


def _of_run(job: JobContext, progress: Progress, path: Path) -> None:
    droplets, locate = labelled_droplets(job), partial(download_name, job.run)
    selection = Selection(droplets, Cutoffs(**job.params["cutoffs"]))
    source = Source(Board(droplets), selection, job.params["name"], locate, progress)
    write_export(job.params["file"], source, path)


def _of_study(job: JobContext, progress: Progress, path: Path) -> None:
    study = labelled_study(job)
    selection = StudySelection(study, StudyCutoffs(**job.params["cutoffs"]))
    source = StudySource(selection, job.params["name"], progress)
    write_study_export(job.params["file"], source, path)


def run(job: JobContext) -> None:
    trim_exports(job.store)
    progress = job.as_one_stage("Preparing the file")
    progress("", 0)
    path = job.scratch / "export"
    (_of_study if job.run.kind == "study" else _of_run)(job, progress, path)
    flush(job.scratch)
    job.commits.append(lambda _: move_into_place(path, exports.path_of(job.store, job.row)))
