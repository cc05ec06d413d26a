"""Who a run's learned donors are, for the dashboard."""

from dataclasses import asdict

from ambiscope.core.identity import learned_genotypes, match_learned
from ambiscope.store.tables import Json
from ambiscope_worker.context import JobContext
from ambiscope_worker.execution import job_task


@job_task("identity")
def run(job: JobContext) -> Json:
    if other := job.params["other_run"]:
        vcf = [learned_genotypes(job.store.folders.result(other))]
    else:
        vcf = job.inputs({"vcf": job.params["vcf"]}).vcf
    return {"matches": [asdict(m) for m in match_learned(job.result_folder, vcf, job.threads)]}
