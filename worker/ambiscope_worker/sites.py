"""The sites at which a run's parts are counted."""

from ambiscope.base.counts import Sites
from ambiscope.base.counts_file import load_counts
from ambiscope.base.settings import Inputs
from ambiscope.core.variants.search import sites_of_parts
from ambiscope_worker.context import JobContext


def planned_sites(job: JobContext, inputs: Inputs) -> Sites:
    """Those of the VCF, which the first job stored, or else those that the searches found."""
    parts = job.store.folders.parts(job.run.id)
    if inputs.vcf:
        return load_counts(parts).sites
    return sites_of_parts(inputs, job.settings, list(parts.glob("*.search")))
