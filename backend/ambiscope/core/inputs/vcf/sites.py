"""The biallelic SNPs of one or more VCFs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I32, I64, U8, Bool
from ambiscope.base.counts import Sites
from ambiscope.base.counts_file import site_keys
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.base.progress import Progress, silent
from ambiscope.base.user_files.vcf_header import read_vcf_header
from ambiscope.core.inputs.contigs import match_contigs, merge_aliases
from ambiscope.core.inputs.vcf import record_kernel as column
from ambiscope.core.inputs.vcf.records import Records, map_records

STAGE = "Reading the VCF"
# Steps of the funnel: the kind of record that each leaves out.
_STEPS = {
    "with a position": column.NO_POSITION,
    "passing FILTER": column.FAILED_FILTER,
    "with an ALT allele": column.NO_ALT,
    "without symbolic alleles": column.SYMBOLIC,
    "without indels": column.INDEL,
    "with one ALT allele": column.MULTIALLELIC,
}


@dataclass(frozen=True)
class Snps:
    """Each SNP record as it comes: unsorted, with repeats, and ALT 0 where there are several."""

    file: Path
    sites: Sites
    record: I32  # its number among all records
    funnel: dict[str, int]


def _snps(records: Records) -> tuple[I64, list[str], I64, I64, tuple[I32, U8, U8]]:
    kinds = records.table[column.KIND]
    lines = np.flatnonzero(kinds >= column.MULTIALLELIC)
    position, ref, alt = (
        records.table[c][lines] for c in (column.POSITION, column.REF_BASE, column.ALT_BASE)
    )
    alt[kinds[lines] == column.MULTIALLELIC] = 0  # kept only to veto other records of its site
    return (
        np.bincount(kinds, minlength=column.KINDS),
        *records.contigs(lines),
        np.cumsum(kinds >= column.NO_POSITION)[lines] - 1,
        (position.astype(np.int32), ref.astype(np.uint8), alt.astype(np.uint8)),
    )


def read_snps(paths: Sequence[Path], threads: int = 1, progress: Progress = silent) -> Snps:
    contigs: dict[str, int] = {}
    tally = np.zeros(column.KINDS, np.int64)
    parts = []
    for done, path in enumerate(paths):
        header = read_vcf_header(path)
        for kinds, names, contig, record, snps in map_records(_snps, path, header, False, threads):
            progress(STAGE, done / len(paths))
            index = np.array([contigs.setdefault(name, len(contigs)) for name in names], np.int32)
            limits.within(len(contigs), limits.VCF_CONTIGS, "contigs", path, "Drop the scaffolds.")
            record += tally[column.NO_POSITION :].sum()
            parts.append((record.astype(np.int32), index[contig], *snps))
            tally += kinds
    funnel = {"records": int(tally[column.NO_POSITION :].sum())}
    for step, kind in _STEPS.items():
        if tally[kind]:
            funnel[step] = int(tally[kind + 1 :].sum())
    funnel["SNPs"] = int(tally[column.SNP])
    numbers, *columns = (np.concatenate(c) for c in zip(*parts, strict=True))
    return Snps(paths[0], Sites(tuple(contigs), *columns), numbers, funnel)


def _distinct_sites(snps: Sites, contigs: Sequence[str], contig_of: I32) -> tuple[Sites, I64]:
    """Sorted sites on the new contigs, and the row of `snps` that each comes from.

    Records may repeat a site, also with REF and ALT swapped. If they differ more, it is left out.
    """
    contig = contig_of[snps.contig]
    keys = site_keys(replace(snps, contig=contig))
    usable = (contig >= 0) & (snps.alt != 0)
    if (keys[1:] > keys[:-1]).all():
        rows = np.flatnonzero(usable)
    else:
        rows = np.argsort(keys, kind="stable")
        keys = keys[rows]
        rows = rows[_first_of_agreeing(keys, (snps.ref + snps.alt)[rows]) & usable[rows]]
    del keys
    contig = contig[rows]
    used = np.bincount(contig, minlength=len(contigs)) > 0
    sites = Sites(
        tuple(name for name, is_used in zip(contigs, used, strict=True) if is_used),
        (np.cumsum(used, dtype=np.int32) - 1)[contig],
        snps.position[rows],
        snps.ref[rows],
        snps.alt[rows],
    )
    return sites, rows


def _first_of_agreeing(keys: I64, alleles: U8) -> Bool:
    """Each pair of bases has its own sum of letters, so `alleles` is that sum."""
    first = np.ones(len(keys), np.bool_)
    first[1:] = keys[1:] != keys[:-1]
    clashes = keys[1:][~first[1:] & (alleles[1:] != alleles[:-1])]
    first[np.searchsorted(keys, clashes)] = False
    return first


def read_sites(
    paths: Sequence[Path],
    threads: int = 1,
    contigs: Sequence[str] | None = None,
    progress: Progress = silent,
) -> tuple[Sites, dict[str, int]]:
    """The usable SNPs and the funnel that led to them; on `contigs`, and so spelled, if given."""
    sites, _, funnel = usable_sites(read_snps(paths, threads, progress), contigs)
    return sites, funnel


def usable_sites(snps: Snps, contigs: Sequence[str] | None) -> tuple[Sites, I32, dict[str, int]]:
    """The sites, the number of each one's record, and the funnel."""
    found, funnel = snps.sites, dict(snps.funnel)
    if contigs is None:
        contigs = merge_aliases(found.contigs)
    contig_of = match_contigs(found.contigs, contigs)
    if funnel["SNPs"] and (contig_of < 0).all():
        raise no_shared_contig(snps.file, found.contigs, contigs)
    if (contig_of < 0).any():
        placed = (contig_of >= 0)[found.contig] & (found.alt > 0)
        funnel["on the reads' contigs"] = int(placed.sum())
    sites, rows = _distinct_sites(found, contigs, contig_of)
    if len(sites) < min(funnel.values()):
        funnel["distinct biallelic sites"] = len(sites)
    if not len(sites):
        raise InputError(
            "vcf_no_snps",
            snps.file,
            f"It holds no usable SNP ({describe_funnel(funnel)}).",
            "Give a VCF with biallelic SNPs whose FILTER is PASS or '.'.",
        )
    return sites, snps.record[rows], funnel


def describe_funnel(funnel: dict[str, int]) -> str:
    return " -> ".join(f"{count:,} {step}" for step, count in funnel.items())


def no_shared_contig(file: Path, ours: Sequence[str], theirs: Sequence[str]) -> InputError:
    return InputError(
        "contigs_unmatched",
        file,
        f"None of its contigs ({', '.join(ours[:3])}) is among those of the reads "
        f"({', '.join(theirs[:3])}).",
        "Check that the species is the same, or rename them with "
        f"{command('bcftools annotate --rename-chrs')}.",
    )
