"""From a run's files to the model's input."""

from dataclasses import dataclass

from ambiscope.base.arrays import Array, Bool
from ambiscope.base.counts import Counts, Genotypes, Modality, Sites
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import action, option
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.summary import Finding
from ambiscope.core.checks import genome, lists
from ambiscope.core.checks.before import Prepared, prepare
from ambiscope.core.checks.combination import conflict, has_alleles
from ambiscope.core.checks.earlier import cellsnp_barcodes, load_earlier
from ambiscope.core.checks.features import are_cells, with_matrix
from ambiscope.core.checks.report import Report
from ambiscope.core.counting import count_alignments
from ambiscope.core.genotyping import Genotyping


@dataclass(frozen=True)
class Gathered:
    counts: Counts
    checks: list[Finding]
    funnel: dict[str, int]
    genotypes: Genotypes | None  # None where the donors are to be learned, or there are no alleles
    tested: Bool | None  # per barcode
    cell_types: Array | None  # per barcode: a name or None


def sites_to_count(
    inputs: Inputs, settings: Settings, threads: int, progress: Progress = silent
) -> Sites:
    """Run the checks, and give the sites at which `gather` would count the reads."""
    sites = prepare(inputs, settings, True, threads, progress, Report()).sites
    if sites is None:
        raise conflict(
            "There are no reads to count.", f"Give {option('rna_bam')} or {option('atac_bam')}."
        )
    return sites


def count_libraries(
    prepared: Prepared,
    settings: Settings,
    threads: int,
    progress: Progress,
    report: Report,
    counted: dict[Modality, Counts] | None = None,
) -> tuple[Counts, genome.BaseFit | None]:
    """The libraries' counts, joined; and where they come from reads, how those fit the VCF."""
    inputs = prepared.inputs
    if inputs.counts:
        counts = load_earlier(inputs.counts)
        return counts, genome.BaseFit.of(counts)
    if prepared.sites is None:
        return prepared.join({}, report), None
    counted = counted or count_alignments(inputs, settings, prepared.sites, threads, progress)
    for modality, library in counted.items():
        if not len(library.barcodes):
            raise InputError(
                "no_usable_reads",
                (inputs.rna_bam if modality == "rna" else inputs.atac_bam)[0],
                "None of its reads passes the filters.",
                f"Lower {option('min_mapq')} if its aligner scores lower. "
                f"For the reasons why reads are left out, see {action('check')}.",
            )
    counts = prepared.join(counted, report)
    fit = genome.BaseFit.of(counts)
    genome.check_build(fit, prepared.header_faults, inputs.vcf[0], report)
    return counts, fit


def gather(
    inputs: Inputs,
    settings: Settings,
    threads: int,
    progress: Progress = silent,
    counted: dict[Modality, Counts] | None = None,
) -> Gathered:
    """`counted` stands in for reading the BAMs, where workers have counted them in parts."""
    report = Report()
    prepared = prepare(inputs, settings, True, threads, progress, report)
    return gather_prepared(prepared, settings, threads, progress, report, counted)


def gather_prepared(
    prepared: Prepared,
    settings: Settings,
    threads: int,
    progress: Progress,
    report: Report,
    counted: dict[Modality, Counts] | None = None,
) -> Gathered:
    inputs = prepared.inputs
    genotyping = Genotyping(inputs, settings, dict(prepared.funnel), threads, progress, report)
    tested = None
    if prepared.matrix and not (has_alleles(inputs) or inputs.counts):
        counts, with_alleles = prepared.matrix, False
    else:
        counts, fit = count_libraries(prepared, settings, threads, progress, report, counted)
        prepared.sites = None  # millions, most of them not covered
        # Only the counts of a matrix alone have no sites by right.
        with_alleles = bool(has_alleles(inputs) or inputs.vcf or len(counts.sites))
        if with_alleles:
            counts = genotyping.trusted(counts, fit)
        if prepared.matrix and inputs.matrix:
            counts, own = with_matrix(counts, prepared.matrix, inputs.matrix, report)
            tested = None if inputs.rna_bam or inputs.atac_bam else own
        if inputs.counts:
            tested = cellsnp_barcodes(counts)
        if tested is not None and not are_cells(counts, tested):
            tested = None
    listed = lists.listed_droplets(inputs.barcodes, counts, report) if inputs.barcodes else None
    if listed is not None:
        tested = listed if tested is None else listed & tested
    genotypes = genotyping.genotypes(counts, prepared.donors, tested) if with_alleles else None
    types = lists.cell_types(inputs.cell_types, counts, report) if inputs.cell_types else None
    return Gathered(counts, report.findings, genotyping.funnel, genotypes, tested, types)
