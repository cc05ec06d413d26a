"""The pipeline's first half: load a run's files, and screen a large cohort for the pool."""

from dataclasses import dataclass

from ambiscope.base.arrays import Bool
from ambiscope.base.counts import Counts, Modality
from ambiscope.base.counts_file import select_sites
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.summary import SCREENED, Finding
from ambiscope.base.user_files.donors import some
from ambiscope.core.captures.finding import Captures, find_captures, read_columns
from ambiscope.core.captures.labels import Obs, lined_up
from ambiscope.core.captures.parts import FitInput, singlets_apart
from ambiscope.core.checks.report import Report
from ambiscope.core.loading.counts import counts_to_fit
from ambiscope.core.loading.genotyping import Genotyping
from ambiscope.core.loading.lists import cell_types
from ambiscope.core.loading.prepare import Prepared, prepare
from ambiscope.core.model.fit import first_singlets, screen_cohort
from ambiscope.core.variants.screen import screen_sites

_SCREENING = "Telling SNPs from artefacts"


@dataclass(frozen=True)
class Gathered(FitInput):
    stored: Counts  # to keep: also at found sites that this fit's donors or VCF did not confirm
    checks: list[Finding]
    funnel: dict[str, int]
    columns: Obs  # those that may name captures
    captures: Captures | None  # None where nothing divides the droplets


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
    return gather_prepared(prepared, settings, threads, progress, report, counted, fitting=True)


def gather_prepared(
    prepared: Prepared,
    settings: Settings,
    threads: int,
    progress: Progress,
    report: Report,
    counted: dict[Modality, Counts] | None = None,
    fitting: bool = False,
) -> Gathered:
    """Sites that were found in the reads are screened only if `fitting`, since that takes a fit."""
    inputs = prepared.inputs
    genotyping = Genotyping(inputs, settings, dict(prepared.funnel), threads, progress, report)
    obs = read_columns(inputs, settings)
    counts, tested = counts_to_fit(prepared, genotyping, counted)
    captures = find_captures(counts, lined_up(*obs, counts.barcodes), settings)
    genotypes, sure_snps, stored = None, None, counts
    if counts.has_alleles:
        if "pileup" in counts.origins and inputs.vcf:
            counts = genotyping.as_in_vcf(counts)
        donors = _pooled_donors(genotyping, counts, prepared.donors, tested)
        genotypes = genotyping.genotypes(counts, donors)
        if fitting and "pileup" in counts.origins and not inputs.vcf:
            counts, sure_snps = _at_snps(genotyping, counts, tested, captures)
        genotyping.report_funnel()
    types = cell_types(inputs.cell_types, counts, report) if inputs.cell_types else None
    if captures and not fitting:  # a run says this once its fit has settled any doubt
        report.findings.append(captures.finding)
    given = counts, sure_snps, genotypes, tested, types
    return Gathered(*given, stored, report.findings, genotyping.funnel, obs, captures)


def _at_snps(
    genotyping: Genotyping, counts: Counts, tested: Bool | None, captures: Captures | None
) -> tuple[Counts, Bool]:
    """The found sites that a first fit's donors show to be likely SNPs, and which are sure."""
    settings, threads, progress = genotyping.settings, genotyping.threads, genotyping.progress

    def report(_: str, done: float) -> None:
        progress(_SCREENING, done)

    try:
        if captures and captures.decision.apart:
            given = FitInput(counts, None, None, tested, None)
            singlets, donor, rho = singlets_apart(given, captures.labels, settings, threads, report)
        else:
            singlets, donor, rho = first_singlets(counts, settings, tested, threads, report)
    except InputError as error:  # the model knows only counts, not where they came from
        raise error.about(genotyping.file) from None
    are_snps, _, sure = screen_sites(counts, singlets, donor, rho, threads)
    if not are_snps.any():
        raise InputError(
            "no_snps_found",
            genotyping.file,
            f"The reads show two alleles at {len(are_snps):,} places, "
            "but no donors could be found who differ at them.",
            f"If the library is shallow, give the donors' genotypes as {option('vcf')}. "
            f"If it has one donor, run on its {option('matrix')} alone.",
        )
    genotyping.funnel[SCREENED] = int(are_snps.sum())
    report("", 1)
    return select_sites(counts, are_snps), sure[are_snps]


def _pooled_donors(
    genotyping: Genotyping, counts: Counts, donors: tuple[str, ...], tested: Bool | None
) -> tuple[str, ...]:
    """Of a cohort too large to read in full, those whom the model finds in the pool."""
    sample = genotyping.cohort_sample(counts, donors)
    if sample is None:
        return donors
    counts, genotypes = sample
    if not genotypes.probability.any():
        return donors[:1]  # reading one donor is enough to report that no genotype is known
    pooled = screen_cohort(counts, genotypes, tested, genotyping.threads)
    seen = f"A screen finds {len(pooled)} of its {len(donors):,} donors in the pool"
    genotyping.report.fine("cohort_screen", genotyping.file, f"{seen}: {some(pooled)}.")
    return pooled
