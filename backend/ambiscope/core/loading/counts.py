"""A run's counts, from wherever they come, and the droplets to test among them."""

from dataclasses import replace

from ambiscope.base.arrays import Bool
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import action, option
from ambiscope.base.progress import Progress
from ambiscope.base.settings import Settings
from ambiscope.core.checks import genome
from ambiscope.core.checks.combination import has_alleles
from ambiscope.core.checks.report import Report
from ambiscope.core.counting import count_alignments
from ambiscope.core.counting.fragments import count_fragments
from ambiscope.core.loading.genotyping import Genotyping
from ambiscope.core.loading.lists import listed_droplets
from ambiscope.core.loading.matrix import are_cells, filtered_cells, with_matrix
from ambiscope.core.loading.prepare import Prepared
from ambiscope.core.loading.stored_counts import cellsnp_barcodes, load_stored_counts
from ambiscope.core.loading.surface import with_samples, with_surface
from ambiscope.core.variants.search import search_alignments


def count_modalities(
    prepared: Prepared,
    settings: Settings,
    threads: int,
    progress: Progress,
    report: Report,
    counted: dict[Modality, Counts] | None = None,
) -> tuple[Counts, genome.BaseFit | None]:
    """The modalities' counts, joined; and how the reads' bases fit the VCF, if known."""
    inputs = prepared.inputs
    if inputs.counts:
        counts = load_stored_counts(inputs.counts)
        return counts, None if "pileup" in counts.origins else genome.BaseFit.of(counts)
    if prepared.fragments:
        prepared.fragments = count_fragments(inputs, threads, progress)
    if prepared.sites is None:
        return prepared.join({}, report), None
    if not (counted or inputs.vcf):
        prepared.sites = search_alignments(inputs, settings, threads, progress)
    counted = counted or count_alignments(inputs, settings, prepared.sites, threads, progress)
    for modality, modality_counts in counted.items():
        if not len(modality_counts.barcodes):
            raise InputError(
                "no_usable_reads",
                inputs.alignments(modality)[0],
                "None of its reads passes the filters.",
                f"Lower {option('min_mapq')} if its aligner scores lower. "
                f"For the reasons why reads are left out, see {action('check')}.",
            )
    counts = prepared.join(counted, report)
    if not inputs.vcf:
        piled = {m: replace(counts.modalities[m], origin="pileup") for m in counted}
        return replace(counts, modalities=counts.modalities | piled), None
    fit = genome.BaseFit.of(counts)
    genome.check_build(fit, prepared.header_faults, inputs.vcf[0], report)
    return counts, fit


def counts_to_fit(
    prepared: Prepared, genotyping: Genotyping, counted: dict[Modality, Counts] | None
) -> tuple[Counts, Bool | None]:
    """The counts at trusted sites, with the matrix's features; and any choice of barcodes."""
    inputs, report = prepared.inputs, genotyping.report
    tested = None
    if not (has_alleles(inputs) or inputs.fragments or inputs.counts):
        counts = prepared.matrix or next(iter(prepared.surface.values()))
    else:
        counts, fit = count_modalities(
            prepared, genotyping.settings, genotyping.threads, genotyping.progress, report, counted
        )
        prepared.sites = None  # to free them: there are millions, and most are not covered
        if counts.has_alleles or inputs.vcf:
            counts = genotyping.trusted(counts, fit)
        if prepared.matrix:
            from_cellsnp = counts.origins == {"cellsnp"}
            counts, own = with_matrix(counts, prepared.matrix, inputs, report)
            tested = own if from_cellsnp else None
        if inputs.counts:
            tested = cellsnp_barcodes(counts)
        if tested is not None and not are_cells(counts, tested):
            tested = None
    counts = with_surface(counts, prepared.surface, report)
    counts = with_samples(counts, inputs, genotyping.settings, report)
    if (cells := filtered_cells(counts)) is not None:
        tested = cells if tested is None else cells & tested
    listed = listed_droplets(inputs.barcodes, counts, report) if inputs.barcodes else None
    if listed is not None:
        tested = listed if tested is None else listed & tested
    return counts, tested
