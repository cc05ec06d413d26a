"""Looking for SNPs in one part of a run's alignments, where there is no VCF."""

from ambiscope.core.counting import Part
from ambiscope.core.variants.search import STAGE, search_part
from ambiscope.store.folders import flush, move_into_place
from ambiscope_worker.context import JobContext


def run(job: JobContext) -> None:
    parts, out = job.store.folders.parts(job.run.id), job.scratch / f"{job.row.position}.search"
    job.progress(STAGE, 0)
    part = Part.model_validate(job.params)
    search_part(job.run_inputs(), job.settings, part, out, job.threads, job.progress)
    flush(job.scratch)
    job.commits.append(lambda _: move_into_place(out, parts / out.name))
