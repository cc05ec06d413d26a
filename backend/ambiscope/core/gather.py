"""The pipeline's first half: load a run's files, and screen a large cohort for the pool."""

from dataclasses import dataclass

from ambiscope.base.arrays import Array, Bool
from ambiscope.base.counts import Counts, Genotypes, Modality
from ambiscope.base.progress import Progress, silent
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.donors import some
from ambiscope.core.checks.report import Report
from ambiscope.core.loading.counts import counts_to_fit
from ambiscope.core.loading.genotyping import Genotyping
from ambiscope.core.loading.lists import cell_types
from ambiscope.core.loading.prepare import Prepared, prepare
from ambiscope.core.model.fit import screen_cohort


@dataclass(frozen=True)
class Gathered:
    counts: Counts
    checks: list[Finding]
    funnel: dict[str, int]
    genotypes: Genotypes | None  # None where the donors are to be learned, or there are no alleles
    tested: Bool | None  # per barcode
    cell_types: Array | None  # per barcode: a name or None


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
    counts, tested = counts_to_fit(prepared, genotyping, counted)
    genotypes = None
    if counts.has_alleles:
        donors = _pooled_donors(genotyping, counts, prepared.donors, tested)
        genotypes = genotyping.genotypes(counts, donors)
    types = cell_types(inputs.cell_types, counts, report) if inputs.cell_types else None
    return Gathered(counts, report.findings, genotyping.funnel, genotypes, tested, types)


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
