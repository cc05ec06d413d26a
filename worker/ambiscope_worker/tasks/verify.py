"""The checks of a run's ambient fractions."""

from ambiscope.base.run_folder import Run
from ambiscope.base.verification import VERIFICATION
from ambiscope.core.verification import verify
from ambiscope_worker.context import JobContext


def run(job: JobContext) -> None:
    found = verify(Run(job.result_folder), job.surviving("vcf"), job.threads, job.progress)
    (job.scratch / VERIFICATION).write_text(found.model_dump_json(), "utf-8")
    job.keep_analysis(VERIFICATION)
