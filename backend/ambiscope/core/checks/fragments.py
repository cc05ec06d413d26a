"""Whether a fragments file is sound, and has peaks to be counted in."""

from ambiscope.base.counts import Counts
from ambiscope.base.settings import Inputs
from ambiscope.core.checks.combination import no_peaks
from ambiscope.core.checks.report import Report
from ambiscope.core.counting.fragments import sample_fragments


def check_fragments(inputs: Inputs, matrix: Counts | None, threads: int, report: Report) -> Counts:
    """Gives the counts of a sample."""
    if matrix and not (inputs.peaks or "atac" in matrix.modalities):
        raise no_peaks(inputs.fragments)
    if inputs.alignments():  # the reads' own check covers the GTF, which is slow to read
        inputs = inputs.model_copy(update={"gtf": None})
    sample = sample_fragments(inputs, threads)
    atac = sample.modalities["atac"]
    assert atac.total is not None
    seen = f"A sample of it has {atac.total.sum():,} ATAC fragments of {len(atac.total):,} barcodes"
    if atac.features and atac.features.counts.any():
        seen += f", {atac.features.counts.sum() / atac.total.sum():.0%} of them in the peaks"
    report.fine("fragments", inputs.fragments, f"{seen}.")
    return sample
