"""From counts to the sites that can be trusted, and the donors' genotypes there."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np

from ambiscope.base import spill
from ambiscope.base.counts import Counts, Genotypes, Sites
from ambiscope.base.counts_file import select_sites
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import option
from ambiscope.base.progress import Progress
from ambiscope.base.settings import Inputs, Settings
from ambiscope.core.checks import genome
from ambiscope.core.checks.donors import check_genotypes, no_genotypes
from ambiscope.core.checks.report import Report
from ambiscope.core.checks.sites import check_shared_sites
from ambiscope.core.inputs.vcf.genotypes import VcfGenotypes, read_in_detail
from ambiscope.core.inputs.vcf.sites import describe_funnel
from ambiscope.core.variants.alleles import find_in_vcf, swap_alleles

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
    def file(self) -> Path:
        """The file that findings about sites and genotypes name."""
        inputs = self.inputs
        sources = (*inputs.vcf, inputs.counts, *inputs.cellsnp_folders().values())
        return next(filter(None, (*sources, *inputs.alignments())))

    def trusted(self, counts: Counts, fit: genome.BaseFit | None) -> Counts:
        if not len(counts.sites):
            raise InputError(
                "no_covered_sites",
                self.file,
                "No molecule covers any of the SNPs.",
                "Check that the VCF is for this species and build, and that "
                f"{option('min_mapq')} and {option('min_base_quality')} are not too high.",
            )
        self.funnel["covered"] = len(counts.sites)
        if fit is not None:
            keep = genome.trusted_sites(counts.sites, fit, self.file, self.report)
            counts = select_sites(counts, keep)
            self._step("fitting the reads' bases", len(counts.sites))
        return counts

    def as_in_vcf(self, counts: Counts) -> Counts:
        """Of sites that were found in the reads, those that the VCF confirms, with its REF."""
        listed, swapped = find_in_vcf(counts.sites, self.inputs.vcf, self.threads)
        check_shared_sites(int(listed.sum()), len(listed), self.file, self.report)
        self._step("in the VCF", int(listed.sum()))
        return select_sites(swap_alleles(counts, swapped), listed)

    def cohort_sample(
        self, counts: Counts, donors: tuple[str, ...]
    ) -> tuple[Counts, Genotypes] | None:
        """Counts and genotypes at the best covered sites, if the cohort is too large to hold."""
        named = self.settings.donors or self.inputs.donor_list
        if named or len(donors) <= _LARGEST_POOL:
            return None
        n_sites, most = len(counts.sites), _HELD_GENOTYPES // len(donors)
        if n_sites <= most:
            return None
        sites = [c.molecules.site for c in counts.modalities.values()]
        coverage = np.sum([np.bincount(site, minlength=n_sites) for site in sites], 0)
        best = np.zeros(n_sites, np.bool_)
        best[np.argsort(-coverage, kind="stable")[:most]] = True
        counts = select_sites(counts, best)
        return counts, self._read(counts.sites, donors).genotypes

    def genotypes(self, counts: Counts, donors: tuple[str, ...]) -> Genotypes | None:
        """None where they are to be learned from the cells."""
        genotypes, learned = None, self.settings.pool_size is not None
        if donors:
            from_vcf = self._read(counts.sites, donors)
            self._check_shared_sites(from_vcf, counts.sites)
            polymorphic = check_genotypes(from_vcf, self.file, not learned, self.report)
            if from_vcf.genotypes.probability.any():
                self.funnel["polymorphic in the pool"] = int(polymorphic.sum())
                genotypes = Genotypes(donors, spill.spilled(from_vcf.genotypes.probability))
        elif not learned:
            raise no_genotypes(self.file, "Its counts come without the donors' genotypes.")
        return genotypes

    def report_funnel(self) -> None:
        self.report.fine("snp_funnel", self.file, f"{describe_funnel(self.funnel)}.")

    def _step(self, name: str, left: int) -> None:
        if left < list(self.funnel.values())[-1]:
            self.funnel[name] = left

    def _read(self, sites: Sites, donors: tuple[str, ...]) -> VcfGenotypes:
        vcfs, min_r2 = self.inputs.vcf, self.settings.min_r2
        return read_in_detail(vcfs, sites, donors, min_r2, self.threads, self.progress)

    def _check_shared_sites(self, from_vcf: VcfGenotypes, sites: Sites) -> None:
        """Counts made earlier, or by cellsnp-lite, may come from another VCF."""
        shared = int(from_vcf.listed.sum())
        check_shared_sites(shared, len(sites), self.file, self.report)
        self._step("in the donors' VCF", shared)
        self._step("well imputed", int(from_vcf.well_imputed.sum()))
        if (flipped := int(from_vcf.other_strand.sum())) > genome.FLIPPED_SHARE * shared:
            unsure = genome.palindromic(sites) & from_vcf.well_imputed
            from_vcf.genotypes.probability[unsure] = 0
            from_vcf.well_imputed[unsure] = False
            genome.report_strands(flipped, "corrected", int(unsure.sum()), self.file, self.report)
            self._step("on a known strand", int(from_vcf.well_imputed.sum()))
