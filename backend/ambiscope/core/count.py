"""Counts without a fit: for a later run, and for vireo."""

from functools import partial
from pathlib import Path

from ambiscope.base import spill
from ambiscope.base.counts import Counts
from ambiscope.base.counts_file import save_counts, select_barcodes
from ambiscope.base.progress import Progress, silent
from ambiscope.base.run_folder import new_folder
from ambiscope.base.settings import CountSettings, Inputs, Settings
from ambiscope.base.summary import Finding
from ambiscope.core.captures.finding import read_columns
from ambiscope.core.captures.labels import save_columns
from ambiscope.core.checks.combination import has_alleles, needs_vcf, no_reads
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.cellsnp.writer import write_cellsnp
from ambiscope.core.loading.counts import count_modalities
from ambiscope.core.loading.lists import listed_droplets
from ambiscope.core.loading.matrix import with_matrix
from ambiscope.core.loading.prepare import prepare
from ambiscope.core.loading.surface import with_surface
from ambiscope.core.threads import map_threads

STAGE = "Writing counts"


def count(
    inputs: Inputs, settings: CountSettings, out: Path, threads: int, progress: Progress = silent
) -> tuple[Counts, list[Finding]]:
    """Write `out/counts`, and a cellsnp-lite folder for each modality.

    `inputs.barcodes` cuts only the cellsnp-lite folders down to cells: a fit needs the empties.
    """
    if not (has_alleles(inputs) or inputs.fragments or inputs.counts):
        raise no_reads()
    if inputs.alignments() and not inputs.vcf:
        raise needs_vcf("Counting alone needs a VCF. Only a run can find the SNPs in the reads.")
    report, all_settings = Report(), Settings(**dict(settings))
    with new_folder(out) as folder, spill.into(out.resolve().parent):
        prepared = prepare(inputs, all_settings, False, threads, progress, report)
        counts, _ = count_modalities(prepared, all_settings, threads, progress, report)
        if prepared.matrix:
            counts, _ = with_matrix(counts, prepared.matrix, inputs, report)
        counts = with_surface(counts, prepared.surface, report)
        listed = listed_droplets(inputs.barcodes, counts, report) if inputs.barcodes else None
        progress(STAGE, 0)
        cells = counts if listed is None else select_barcodes(counts, listed)
        jobs = [
            partial(write_cellsnp, cells, modality, folder / modality, threads)
            for modality in counts.with_alleles
        ]
        map_threads(lambda job: job(), [*jobs, partial(save_counts, counts, folder)], threads)
        save_columns(read_columns(inputs, all_settings), folder)
        progress(STAGE, 1)
    return counts, report.findings
