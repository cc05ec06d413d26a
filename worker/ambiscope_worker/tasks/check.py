"""The checks before an upload, on the stand-ins that the server wrote and on stored files."""

from ambiscope.base.settings import Settings
from ambiscope.core.checks.combination import paths_by_role
from ambiscope.core.preflight import check_inputs
from ambiscope.store import files
from ambiscope.store.tables import File, Json
from ambiscope_worker.context import JobContext


def run(job: JobContext) -> Json:
    chosen = files.files_of_job(job.store, job.row, job.params["stored"])
    for index, (role, name) in enumerate(job.params["samples"]):
        stand_in = File(name=name, server_path=str(job.folder / str(index)))
        chosen.setdefault(role, []).append(stand_in)
    inputs = job.staging.inputs(chosen, job.folder / "kept")
    links = [path for paths in paths_by_role(inputs).values() for path in paths]
    cut = {(job.folder / str(index)).resolve() for index in job.params["partial"]}
    partial = [link for link in links if any(p.resolve() in cut for p in (link, *link.glob("*")))]
    findings = check_inputs(inputs, Settings(**job.params["settings"]), job.threads, partial)
    # A finding has only the name of our link. Its whole path becomes the user's name for the file.
    for finding in findings:
        if len(meant := [link for link in links if link.name == finding.file]) == 1:
            finding.file = str(meant[0])
    return {"findings": [finding.worded("http").model_dump() for finding in findings]}
