"""Reading a table that was added to a run or a study, such as one of cell types."""

from ambiscope.base.run_folder import Run
from ambiscope.qc.annotations import read_labels
from ambiscope.store.droplets import read_droplets
from ambiscope.store.labels import UPLOADED, add_table
from ambiscope.store.study_boards import load_study
from ambiscope.store.tables import Json
from ambiscope_worker.context import JobContext


def run(job: JobContext) -> Json:
    stored, source, file = job.run, job.folder / UPLOADED, job.params["file"]
    if stored.kind == "study":
        types = load_study(job.store, stored.id).read_types(source, file)
        return add_table(job.store, stored, types).model_dump()
    result = Run(job.result_folder)
    result.droplets = read_droplets(job.store, stored.id, ("barcode", "call"))
    labels = read_labels(job.params["kind"], source, file, result)
    return add_table(job.store, stored, labels).model_dump()
