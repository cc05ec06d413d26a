"""What every run reads and checks before its reads are counted."""

from collections.abc import Collection
from dataclasses import dataclass, field, replace
from pathlib import Path

from ambiscope.base.counts import Counts, Modality, Sites
from ambiscope.base.counts_file import join_counts, no_sites
from ambiscope.base.modalities import TRAITS
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.user_files.tables import read_rows
from ambiscope.base.user_files.vcf_header import read_vcf_header
from ambiscope.core.checks import genome
from ambiscope.core.checks.alignments import check_alignments
from ambiscope.core.checks.combination import check_combination, has_alleles, no_reads
from ambiscope.core.checks.donors import choose_donors, no_genotypes
from ambiscope.core.checks.fragments import check_fragments
from ambiscope.core.checks.lists import check_against_sample
from ambiscope.core.checks.matrix import match_matrix
from ambiscope.core.checks.overlap import depth
from ambiscope.core.checks.report import Report
from ambiscope.core.counting import Sample, sample_alignments
from ambiscope.core.inputs.barcode_map import BarcodeMap
from ambiscope.core.inputs.vcf.sites import read_snps, usable_sites
from ambiscope.core.loading.matrix import read_checked_matrix
from ambiscope.core.loading.multiome import join_modalities
from ambiscope.core.loading.surface import read_surface_files

STAGE = "Checking the files"
# Stretches of each file that are sampled; fewer where counting all of it takes only seconds.
WINDOWS = 96
_FEWEST_WINDOWS = 8
_BYTES_PER_WINDOW = 100 << 20
_FEWEST_MOLECULES = 200


@dataclass
class Prepared:
    """What the checks have read. A field is empty if its file is absent or was refused."""

    inputs: Inputs
    barcode_map: BarcodeMap
    donors: tuple[str, ...] = ()
    contigs: dict[str, int] = field(default_factory=dict)  # of the reads, with their lengths
    header_faults: list[genome.HeaderFault] = field(default_factory=list)
    sites: Sites | None = None  # to count the reads at; empty if they are yet to be found
    funnel: dict[str, int] = field(default_factory=dict)
    cellsnp: dict[Modality, Counts] = field(default_factory=dict)
    matrix: Counts | None = None
    fragments: Counts | None = None  # of a sample, until the run counts them all
    surface: dict[Path, Counts] = field(default_factory=dict)  # hashtags and antibodies, by file

    def join(self, counted: dict[Modality, Counts], report: Report) -> Counts:
        parts = self.cellsnp | counted
        if self.fragments:
            parts["atac"] = self.fragments
            if self.matrix and "rna" in self.matrix.modalities and not has_alleles(self.inputs):
                parts["rna"] = replace(
                    self.matrix, modalities={"rna": self.matrix.modalities["rna"]}
                )
        return join_modalities(parts, not self.cellsnp, self.barcode_map, report)


def check_headers(
    inputs: Inputs, settings: Settings, fitting: bool, partial: Collection[Path], report: Report
) -> Prepared:
    """Check the start and the end of each file. Donors are chosen only if `fitting`."""
    prepared = Prepared(inputs, BarcodeMap(inputs.barcode_map))
    with report.step():
        check_combination(inputs, settings, report)
    if report.refused:
        return prepared
    prepared.contigs = check_alignments(inputs, settings, partial, report)
    with report.step():
        for path in inputs.vcf:
            if fault := genome.length_mismatch(
                path, read_vcf_header(path).contigs, prepared.contigs
            ):
                prepared.header_faults.append(fault)
        if fitting:
            prepared.donors = choose_donors(inputs, settings, report)
            folder = next(iter(inputs.cellsnp_folders().values()), None)
            if folder and not (inputs.vcf or settings.pool_size):
                raise no_genotypes(folder, "Its counts come without the donors' genotypes.")
    return prepared


def find_sites(prepared: Prepared, threads: int, progress: Progress, report: Report) -> None:
    vcfs = prepared.inputs.vcf
    if not vcfs:
        prepared.sites = no_sites()
        return
    snps, contigs = read_snps(vcfs, threads, progress), list(prepared.contigs)
    prepared.sites, _, prepared.funnel = usable_sites(snps, contigs)
    if fault := genome.past_the_ends(vcfs[0], prepared.sites, prepared.contigs):
        prepared.header_faults.insert(0, fault)
    else:
        genome.report_contig_match(snps.sites.contigs, contigs, vcfs[0], report)


def read_folders(prepared: Prepared, settings: Settings, threads: int, report: Report) -> None:
    inputs = prepared.inputs
    for modality, folder in inputs.cellsnp_folders().items():
        from ambiscope.core.inputs.cellsnp.reader import read_cellsnp

        with report.step():
            counts, funnel = read_cellsnp(folder, modality, threads)
            prepared.cellsnp[modality] = counts
            prepared.funnel = prepared.funnel or funnel
            sizes = f"{len(counts.barcodes):,} barcodes at {len(counts.sites):,} SNPs"
            report.fine("cellsnp", folder, f"{TRAITS[modality].label} allele counts of {sizes}.")
    if inputs.matrix:
        with report.step():
            prepared.matrix = read_checked_matrix(inputs.matrix, settings.min_molecules, report)
    if inputs.matrix and prepared.matrix and not prepared.matrix.modalities:
        prepared.surface[inputs.matrix], prepared.matrix = prepared.matrix, None
    prepared.surface |= read_surface_files(inputs, settings, report)
    if inputs.fragments:
        with report.step():
            prepared.fragments = check_fragments(inputs, prepared.matrix, threads, report)


def _shows_the_cells(sample: Sample) -> bool:
    """Whether the sample holds most cells. A file's start may not: it is mostly repeats."""
    (modality_counts,) = sample.counts.modalities.values()
    molecules = depth(modality_counts)
    return bool(molecules[molecules > 1].sum() > max(_FEWEST_MOLECULES, molecules.sum() / 2))


def check_sample(prepared: Prepared, samples: dict[Modality, Sample], report: Report) -> None:
    """Check samples of the reads against each other, the VCF, the matrix and the lists."""
    inputs = prepared.inputs
    counted = {modality: sample.counts for modality, sample in samples.items()}
    joined = None
    if all(map(_shows_the_cells, samples.values())):
        with report.step():
            joined = prepared.join(counted, report)
    elif len(samples) > 1 or any(
        (prepared.matrix, prepared.fragments, inputs.barcodes, inputs.cell_types)
    ):
        report.later(None, "Too few reads were seen to tell that the files are of one library.")
    if inputs.vcf:
        with report.step():
            counts = joined or join_counts(counted.values())
            fit = genome.BaseFit.of(counts)
            genome.check_build(fit, prepared.header_faults, inputs.vcf[0], report)
            genome.trusted_sites(counts.sites, fit, inputs.vcf[0], report)
    if joined and prepared.matrix and inputs.matrix:
        with report.step():
            match_matrix(joined, prepared.matrix, inputs.matrix, report)
    for path, has_types in ((inputs.barcodes, False), (inputs.cell_types, True)):
        if path:
            with report.step():
                if joined:
                    check_against_sample(path, joined, has_types, report)
                else:
                    read_rows(path)


def prepare(
    inputs: Inputs,
    settings: Settings,
    fitting: bool,
    threads: int,
    progress: Progress,
    report: Report,
) -> Prepared:
    """Raise any refusal that can be foreseen, before the reads are counted."""
    progress(STAGE, 0)
    prepared = check_headers(inputs, settings, fitting, (), report)
    if prepared.contigs:
        find_sites(prepared, threads, progress, report)
    read_folders(prepared, settings, threads, report)
    if prepared.sites is not None:
        # Only refusals matter here: counting reads the GTF and repeats the other checks in full.
        without_gtf = inputs.model_copy(update={"gtf": None})
        largest = max(path.stat().st_size for path in inputs.alignments())
        windows = min(max(largest // _BYTES_PER_WINDOW, _FEWEST_WINDOWS), WINDOWS)
        samples = sample_alignments(without_gtf, settings, prepared.sites, threads, windows)
        check_sample(prepared, samples, Report())
    progress(STAGE, 1)
    return prepared


def sites_to_count(
    inputs: Inputs, settings: Settings, threads: int, progress: Progress = silent
) -> Sites:
    """Run the checks, and give the VCF's sites at which to count the reads; none with no VCF."""
    sites = prepare(inputs, settings, True, threads, progress, Report()).sites
    if sites is None:
        raise no_reads()
    return sites
