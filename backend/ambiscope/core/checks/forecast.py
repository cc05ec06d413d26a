"""Estimates, from a sample of the reads and SNPs, of how much a run will have to work with."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from ambiscope.base.counts import Modality, Sites
from ambiscope.base.counts_file import take_sites
from ambiscope.base.mentions import option
from ambiscope.base.modalities import TRAITS
from ambiscope.base.settings import Settings
from ambiscope.core.checks.donors import check_genotypes
from ambiscope.core.checks.overlap import CELL_DEPTH_RANGE
from ambiscope.core.checks.report import Report
from ambiscope.core.counting import Sample
from ambiscope.core.inputs.vcf.genotypes import VcfGenotypes, read_in_detail
from ambiscope.core.inputs.vcf.sites import describe_funnel

_SAMPLED_SITES = 50_000
_SAMPLED_GENOTYPES = 5_000_000
_FEW_INFORMATIVE = 20


def polymorphic_share(
    vcfs: Sequence[Path],
    sites: Sites,
    donors: tuple[str, ...],
    funnel: dict[str, int],
    settings: Settings,
    threads: int,
    partial: bool,
    report: Report,
) -> float:
    """Check the genotypes at SNPs from across the VCF, and report the funnel."""
    share = 1.0
    if donors:
        most = min(_SAMPLED_SITES, _SAMPLED_GENOTYPES // len(donors))
        some = take_sites(sites, np.arange(0, len(sites), 1 + len(sites) // most))
        from_vcf = read_in_detail(vcfs, some, donors, settings.min_r2, threads)
        must_know = not (settings.pool_size or partial)
        polymorphic = check_genotypes(from_vcf, vcfs[0], must_know, report)
        if from_vcf.genotypes.probability.any():  # else they are learned, at every site
            share = float(polymorphic.mean())
            funnel = funnel | _steps(from_vcf, share, len(sites))
    where = "In what has been read of it: " * partial
    report.fine("snp_funnel", vcfs[0], f"{where}{describe_funnel(funnel)}.")
    return share


def _steps(from_vcf: VcfGenotypes, polymorphic: float, n_sites: int) -> dict[str, int]:
    well_imputed = float(from_vcf.well_imputed.mean())
    shares = {"well imputed": well_imputed} if well_imputed < 1 else {}
    shares["polymorphic in the pool"] = polymorphic
    estimated = " (estimated)" * (len(from_vcf.well_imputed) < n_sites)
    return {step + estimated: round(share * n_sites) for step, share in shares.items()}


def _fates(sample: Sample) -> str:
    return ", ".join(f"{count:,} {fate}" for fate, count in sample.reads.items() if count)


def report_passing(sample: Sample, file: Path, report: Report) -> None:
    """Where no VCF gives sites to forecast the informative molecules from."""
    if sample.reads["used"]:
        report.fine("passing_reads", file, f"Sampled reads: {_fates(sample)}.")
    elif _fates(sample):
        seen, cause = "No sampled read passes the filters.", f"Reads: {_fates(sample)}."
        report.warn(
            "no_usable_reads", file, seen, cause, f"Check {option('min_mapq')} and the tags."
        )


def report_informative(
    modality: Modality, sample: Sample, polymorphic: float, file: Path, report: Report
) -> None:
    modality_counts = sample.counts.modalities[modality]
    assert modality_counts.total is not None
    total, calls = (
        modality_counts.total.astype(np.float64),
        np.diff(modality_counts.molecules.call_start),
    )
    molecules = max(total.sum(), 1)
    # A thin sample misses most cells, but the molecule-weighted mean depth can still be estimated.
    weighted = (total * (total - 1)).sum() / molecules + sample.share
    cells = total[total > max(weighted / CELL_DEPTH_RANGE, 1)]
    depth = min(weighted, np.median(cells) if len(cells) else 0) / sample.share
    informative = depth * (1 - (1 - polymorphic) ** calls).sum() / molecules
    label = TRAITS[modality].label
    seen = (
        f"{len(calls) / molecules:.1%} of the sampled {label} molecules cover a SNP. "
        f"Expect about {float(f'{informative:.2g}'):,.0f} informative molecules in a cell."
    )
    if informative >= _FEW_INFORMATIVE:
        report.fine("informative_molecules", file, seen)
        return
    fates = _fates(sample)
    cause = "The VCF has few SNPs where the reads lie, or the library is shallow."
    remedy = "Impute array genotypes or use whole-genome ones; with so few, intervals will be wide."
    if fates and not total.any():
        cause, remedy = (
            "No sampled read passes the filters.",
            f"Check {option('min_mapq')} and the tags.",
        )
    report.warn("sparse_snp_overlap", file, seen, f"{cause} Reads: {fates}.", remedy)
