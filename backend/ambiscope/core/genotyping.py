"""From counts to the sites that can be trusted, and the donors' genotypes there."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import Bool
from ambiscope.base.counts import Counts, Genotypes, Sites
from ambiscope.base.counts_file import select_sites
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.progress import Progress
from ambiscope.base.settings import Inputs, Settings
from ambiscope.base.user_files.donors import some
from ambiscope.core.checks import genome
from ambiscope.core.checks.donors import check_genotypes, no_genotypes
from ambiscope.core.checks.report import Report
from ambiscope.core.checks.sites import check_shared_sites
from ambiscope.core.inputs.vcf.genotypes import Reading, read_in_detail
from ambiscope.core.inputs.vcf.sites import describe_funnel
from ambiscope.core.model.alleles.screens import screen_cohort

# A larger cohort is screened on this many genotypes, and only its pooled donors read in full.
_HELD_GENOTYPES = 100_000_000
_LARGEST_POOL = 128


@dataclass(frozen=True)
class Genotyping:
    inputs: Inputs
    settings: Settings
    funnel: dict[str, int]  # extended with each step
    threads: int
    progress: Progress
    report: Report

    @property
    def _file(self) -> Path:
        inputs = self.inputs
        sources = (*inputs.vcf, inputs.counts, inputs.cellsnp, inputs.atac_cellsnp)
        return next(filter(None, sources))

    def trusted(self, counts: Counts, fit: genome.BaseFit | None) -> Counts:
        if not len(counts.sites):
            raise InputError(
                "no_covered_sites",
                self._file,
                "No molecule covers any of the SNPs.",
                "Check that the VCF is for this species and build, and that "
                f"{option('min_mapq')} and {option('min_base_quality')} are not too high.",
            )
        self.funnel["covered"] = len(counts.sites)
        if fit is not None:
            keep = genome.trusted_sites(counts.sites, fit, self._file, self.report)
            counts = select_sites(counts, keep)
            self._step("fitting the reads' bases", len(counts.sites))
        return counts

    def genotypes(
        self, counts: Counts, donors: tuple[str, ...], tested: Bool | None
    ) -> Genotypes | None:
        """None where they are to be learned from the cells."""
        genotypes, learned = None, self.settings.pool_size is not None
        if donors:
            reading = self._read(counts.sites, self._pooled(counts, donors, tested))
            self._check_shared_sites(reading, counts.sites)
            polymorphic = check_genotypes(reading, self._file, not learned, self.report)
            if reading.genotypes.probability.any():
                self.funnel["polymorphic in the pool"] = int(polymorphic.sum())
                genotypes = reading.genotypes
        elif not learned:
            raise no_genotypes(self._file, "Its counts come without the donors' genotypes.")
        self.report.fine("snp_funnel", self._file, f"{describe_funnel(self.funnel)}.")
        return genotypes

    def _step(self, name: str, left: int) -> None:
        if left < list(self.funnel.values())[-1]:
            self.funnel[name] = left

    def _read(self, sites: Sites, donors: tuple[str, ...]) -> Reading:
        vcfs, min_r2 = self.inputs.vcf, self.settings.min_r2
        return read_in_detail(vcfs, sites, donors, min_r2, self.threads, self.progress)

    def _pooled(
        self, counts: Counts, donors: tuple[str, ...], tested: Bool | None
    ) -> tuple[str, ...]:
        n_sites, most = len(counts.sites), _HELD_GENOTYPES // len(donors)
        named = self.settings.donors or self.inputs.donor_list
        if named or n_sites <= most or len(donors) <= _LARGEST_POOL:
            return donors
        libraries = counts.modalities.values()
        coverage = np.sum([np.bincount(c.molecules.site, minlength=n_sites) for c in libraries], 0)
        best = np.zeros(n_sites, np.bool_)
        best[np.argsort(-coverage, kind="stable")[:most]] = True
        counts = select_sites(counts, best)
        reading = self._read(counts.sites, donors)
        if not reading.genotypes.probability.any():
            return donors[:1]  # which is enough to be refused for the true reason
        pooled = screen_cohort(counts, reading.genotypes, tested, self.threads)
        seen = f"A screen finds {len(pooled)} of its {len(donors):,} donors in the pool"
        self.report.fine("cohort_screen", self._file, f"{seen}: {some(pooled)}.")
        return pooled

    def _check_shared_sites(self, reading: Reading, sites: Sites) -> None:
        """Counts made earlier, or by cellsnp-lite, may come from another VCF."""
        shared = int(reading.listed.sum())
        check_shared_sites(shared, len(sites), self._file, self.report)
        self._step("in the donors' VCF", shared)
        self._step("well imputed", int(reading.well_imputed.sum()))
        if (flipped := int(reading.other_strand.sum())) > genome.FLIPPED_SHARE * shared:
            unsure = genome.palindromic(sites) & reading.well_imputed
            reading.genotypes.probability[unsure] = 0
            reading.well_imputed[unsure] = False
            genome.report_strands(flipped, "corrected", int(unsure.sum()), self._file, self.report)
            self._step("on a known strand", int(reading.well_imputed.sum()))
