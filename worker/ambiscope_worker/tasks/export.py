"""One of the dashboard's heavy downloads."""

from functools import partial

from ambiscope.qc.cutoffs import Cutoffs
from ambiscope.qc.exports.catalogue import Source, write_export
from ambiscope.qc.figures.board import Board
from ambiscope.qc.selection import Selection
from ambiscope.store import exports
from ambiscope.store.export_cache import trim_exports
from ambiscope.store.folders import flush, move_into_place
from ambiscope.store.results import download_name
from ambiscope_worker.context import JobContext
from ambiscope_worker.execution import job_task
from ambiscope_worker.labelled import labelled_droplets


@job_task("export")
def run(job: JobContext) -> None:
    trim_exports(job.store)
    progress = job.as_one_stage("Preparing the file")
    progress("", 0)
    droplets = labelled_droplets(job)
    selection = Selection(droplets, Cutoffs(**job.params["cutoffs"]))
    locate, path = partial(download_name, job.run), job.scratch / "export"
    source = Source(Board(droplets), selection, job.params["name"], locate, progress)
    write_export(job.params["file"], source, path)
    flush(job.scratch)
    job.commits.append(lambda _: move_into_place(path, exports.path_of(job.store, job.row)))
