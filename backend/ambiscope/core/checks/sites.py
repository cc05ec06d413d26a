"""Whether a VCF has the SNPs of counts that were made earlier, or by cellsnp-lite."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from ambiscope.base.counts import Sites
from ambiscope.base.counts_file import site_keys
from ambiscope.base.errors import InputError
from ambiscope.core.checks.report import Report
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.inputs.vcf.sites import read_snps

# Of the counted sites, those that a VCF gives. Two builds share a few by chance.
_NO_SHARED_SITES = 0.003
_FEW_SHARED_SITES = 0.2
_FEWEST_ALONG = 100  # counted SNPs, to judge the start of a VCF by


def check_shared_sites(
    shared: int, counted: int, vcf: Path, report: Report, where: str = ""
) -> None:
    seen = f"It gives {shared:,} of the {counted:,} counted SNPs{where}."
    remedy = "Check that both are on one genome build, or count again at this VCF's SNPs."
    if shared <= _NO_SHARED_SITES * counted:
        raise InputError("sites_unmatched", vcf, seen, remedy)
    if shared < _FEW_SHARED_SITES * counted:
        cause = "The counts were made with another VCF, or at SNPs found in the reads."
        report.warn("sparse_site_overlap", vcf, seen, cause, remedy)


def check_vcf_starts(vcfs: Sequence[Path], counted: Sites, threads: int, report: Report) -> None:
    """Compare the counted sites with the start of each VCF, in the region that it covers."""
    for vcf in vcfs:
        snps = read_snps([vcf], threads).sites
        contig = match_contigs(snps.contigs, counted.contigs)[snps.contig]
        keys, ours = site_keys(replace(snps, contig=contig))[contig >= 0], site_keys(counted)
        along = np.zeros(len(ours), np.bool_)
        for own in np.split(keys, np.flatnonzero(np.diff(keys >> 32)) + 1) if len(keys) else ():
            if (np.diff(own) < 0).any():  # unsorted, so any SNP may be yet to come
                along[:] = False
                break
            along[np.searchsorted(ours, own[0]) : np.searchsorted(ours, own[-1], "right")] = True
        if along.sum() >= _FEWEST_ALONG:
            shared = int(np.isin(ours[along], keys).sum())
            check_shared_sites(shared, int(along.sum()), vcf, report, " along its start")
        report.later(vcf, "Only its start was seen, and not its genotypes at the counted SNPs.")
