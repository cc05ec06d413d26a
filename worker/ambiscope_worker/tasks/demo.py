"""The demo: a simulated pool's files, and an ordinary run on them."""

from ambiscope.core.simulation import PRESETS, simulate
from ambiscope.core.simulation.files import GTF
from ambiscope.store.folders import move_into_place
from ambiscope_worker.context import JobContext
from ambiscope_worker.fitting import fit

_SEED = 1


def run(job: JobContext) -> None:
    inputs = simulate(PRESETS["demo"], _SEED, job.scratch / "pool", job.threads, job.progress)
    fit(job, inputs)
    # These are kept, so that the demo can be fitted again and tested for links like any run.
    (vcf,) = inputs.vcf
    gtf, kept = vcf.with_name(GTF), job.store.folders.kept(job.run.id)
    job.commits.append(lambda _: move_into_place(vcf, kept / "vcf" / vcf.name))
    job.commits.append(lambda _: move_into_place(gtf, kept / "gtf" / gtf.name))
