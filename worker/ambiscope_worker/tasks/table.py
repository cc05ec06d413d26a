"""Reading a table that was added to a run: cell types, conditions or another tool's calls."""

from ambiscope.base.run_folder import Run
from ambiscope.qc.annotations import read_labels
from ambiscope.store.droplets import read_droplets
from ambiscope.store.labels import UPLOADED, add_table
from ambiscope.store.tables import Json
from ambiscope_worker.context import JobContext
from ambiscope_worker.execution import job_task


@job_task("table")
def run(job: JobContext) -> Json:
    stored, result = job.run, Run(job.result_folder)
    result.droplets = read_droplets(job.store, stored.id, ("barcode", "call"))
    labels = read_labels(job.params["kind"], job.folder / UPLOADED, job.params["file"], result)
    return add_table(job.store, stored, labels).model_dump()
