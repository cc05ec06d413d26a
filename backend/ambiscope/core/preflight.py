"""All that can be found out about a run's files without counting all the reads."""

import tempfile
from collections.abc import Collection
from pathlib import Path

from ambiscope.base.counts import Modality
from ambiscope.base.errors import InputError
from ambiscope.base.progress import silent
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.vcf_header import read_vcf_header
from ambiscope.core.captures.finding import foresee_captures, read_columns
from ambiscope.core.checks import forecast, genome
from ambiscope.core.checks.combination import has_alleles, paths_by_role
from ambiscope.core.checks.report import Report
from ambiscope.core.checks.sites import check_vcf_starts
from ambiscope.core.counting import Sample, sample_alignments
from ambiscope.core.gather import gather_prepared
from ambiscope.core.inputs.annotations.intervals import read_gtf
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.inputs.vcf.sites import no_shared_contig
from ambiscope.core.loading import lists, prepare
from ambiscope.core.loading.counts import count_modalities
from ambiscope.core.loading.prepare import Prepared
from ambiscope.core.loading.stand_ins import head_bytes, readable_parts

# What the start of a VCF cannot prove.
_NEEDS_WHOLE_VCF = ("vcf_no_snps", "not_a_vcf", "contigs_unmatched")


def check_inputs(
    inputs: Inputs, settings: Settings, threads: int = 1, partial: Collection[Path] = ()
) -> list[Finding]:
    """A refusal is a finding here, not an error.

    The inputs in `partial` hold only their start and their end, with zeros between.
    """
    report = Report(keep_going=True)
    prepared = prepare.check_headers(inputs, settings, True, partial, report)
    if not report.refused:
        with report.step(), tempfile.TemporaryDirectory() as scratch:
            if partial:
                prepared.inputs = readable_parts(inputs, partial, Path(scratch), report)
            prepare.read_folders(prepared, settings, threads, report)
            if prepared.inputs.matrix == inputs.matrix and not report.refused:
                read_columns(inputs, settings)
            if prepared.contigs:
                _check_reads(prepared, inputs, settings, threads, partial, report)
            elif not report.refused:
                _check_counts(prepared, inputs, settings, threads, report)
    return report.findings


def _check_counts(
    prepared: Prepared, given: Inputs, settings: Settings, threads: int, report: Report
) -> None:
    """Counts that exist already need no sample: all of them are compared with the other files."""
    inputs = prepared.inputs
    if prepared.fragments and not has_alleles(given):
        prepare.check_sample(prepared, {}, report)
        return
    if prepared.fragments:
        with report.step():
            prepared.join({}, report)
        prepared.fragments = None  # or all of them would be counted
    if inputs == given:
        gather_prepared(prepared, settings, threads, silent, report)
        return
    if inputs.counts or prepared.cellsnp:
        counts, _ = count_modalities(prepared, settings, threads, silent, report)
        with report.step():
            starts = [vcf for vcf in inputs.vcf if vcf not in given.vcf]
            check_vcf_starts(starts, counts.sites, threads, report)
        if inputs.barcodes and inputs.barcodes == given.barcodes:
            lists.listed_droplets(inputs.barcodes, counts, report)
        if inputs.cell_types and inputs.cell_types == given.cell_types:
            lists.cell_types(inputs.cell_types, counts, report)
    if not report.refused and len(paths_by_role(given)) > 1:
        report.later(None, "Not all of the files can be compared before they are uploaded.")


def _check_reads(
    prepared: Prepared,
    given: Inputs,
    settings: Settings,
    threads: int,
    partial: Collection[Path],
    report: Report,
) -> None:
    inputs = prepared.inputs
    try:
        prepare.find_sites(prepared, threads, silent, report)
    except InputError as error:
        if inputs.vcf == given.vcf or error.code not in _NEEDS_WHOLE_VCF:
            raise
        _check_declared_contigs(prepared, given.vcf[0], report)
        return
    samples = _samples(prepared, settings, threads, partial, report)
    if samples:
        prepare.check_sample(prepared, samples, report)
        foresee_captures(next(iter(samples.values())).counts.barcodes, settings, report)
    else:
        for vcf in inputs.vcf[:1]:
            genome.check_build(genome.BaseFit.unseen(), prepared.header_faults, vcf, report)
        report.later(None, "No reads could be sampled, to tell that the files are of one library.")
    if report.refused:
        return
    if not inputs.vcf:
        for modality, sample in () if partial else samples.items():
            forecast.report_passing(sample, inputs.alignments(modality)[0], report)
        report.later(None, "With no VCF, how many SNPs the reads show is not yet known.")
        return
    assert prepared.sites is not None
    is_start = inputs.vcf != given.vcf
    share = forecast.polymorphic_share(
        inputs.vcf,
        prepared.sites,
        prepared.donors,
        prepared.funnel,
        settings,
        threads,
        is_start,
        report,
    )
    if not partial:
        for modality, sample in samples.items():
            forecast.report_informative(modality, sample, share, inputs.vcf[0], report)


def _check_declared_contigs(prepared: Prepared, vcf: Path, report: Report) -> None:
    declared, contigs = list(read_vcf_header(vcf).contigs), list(prepared.contigs)
    if declared and (match_contigs(declared, contigs) < 0).all():
        raise no_shared_contig(vcf, declared, contigs)
    report.warn(
        "vcf_start_unusable",
        vcf,
        "The start of the file has no SNP on the reads' contigs.",
        "It may be for another species, or only begin with scaffolds.",
        "The whole file is checked when the run starts.",
    )


def _samples(
    prepared: Prepared, settings: Settings, threads: int, partial: Collection[Path], report: Report
) -> dict[Modality, Sample]:
    inputs, sites = prepared.inputs, prepared.sites
    assert sites is not None
    is_multiome = inputs.rna_bam and (inputs.atac_bam or inputs.fragments)
    if is_multiome and any(path in partial for path in inputs.barcode_map):
        report.later(inputs.barcode_map[0], "Its start cannot pair ATAC barcodes with RNA ones.")
        inputs, prepared.fragments = inputs.model_copy(update={"atac_bam": []}), None
    reads = inputs.alignments()
    if inputs.gtf and partial:  # using it means learning the library's strand from across the BAM
        read_gtf(inputs.gtf)
        report.later(inputs.gtf, "Its genes were not compared with the reads.")
        inputs = inputs.model_copy(update={"gtf": None})
    if not any(path in partial for path in (*reads, inputs.reference)):
        return sample_alignments(inputs, settings, sites, threads, prepare.WINDOWS)
    window = min(map(head_bytes, reads)) // 2
    try:
        return sample_alignments(inputs, settings, sites, threads, 1, window, True)
    except InputError as error:
        if error.file in (*reads, inputs.reference):
            return {}  # the window ran into the gap, or a CRAM's genome has not arrived
        raise
