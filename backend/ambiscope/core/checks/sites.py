"""Whether a VCF has the SNPs of counts that were made earlier, or by cellsnp-lite."""

from pathlib import Path

from ambiscope.base.errors import InputError
from ambiscope.core.checks.report import Report

# Of the counted sites, those that a VCF gives. Two builds share a few by chance.
_NO_SHARED_SITES = 0.003
_FEW_SHARED_SITES = 0.2


def check_shared_sites(
    shared: int, counted: int, vcf: Path, report: Report, where: str = ""
) -> None:
    seen = f"It gives {shared:,} of the {counted:,} counted SNPs{where}."
    remedy = "Check that both are on one genome build, or count again at this VCF's SNPs."
    if shared <= _NO_SHARED_SITES * counted:
        raise InputError("sites_unmatched", vcf, seen, remedy)
    if shared < _FEW_SHARED_SITES * counted:
        cause = "The counts were made with another VCF."
        report.warn("sparse_site_overlap", vcf, seen, cause, remedy)
