"""Who a run's learned donors are, for the dashboard."""

from dataclasses import asdict

from ambiscope.core.identity import match_learned, match_runs
from ambiscope.store.tables import Json
from ambiscope_worker.context import JobContext


def run(job: JobContext) -> Json:
    if other := job.params["other_run"]:
        matches = match_runs(job.result_folder, job.store.folders.result(other), job.threads)
    else:
        vcf = job.inputs({"vcf": job.params["vcf"]}).vcf
        matches = match_learned(job.result_folder, vcf, job.threads)
    return {"matches": [asdict(m) for m in matches]}
