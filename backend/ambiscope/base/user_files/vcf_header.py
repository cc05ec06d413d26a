"""The header of a VCF or BCF, for which the file's first megabytes are enough."""

import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from ambiscope.base import limits
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.base.user_files.streams import Source, name_of, open_bytes

BCF_MAGIC = b"BCF\x02"
_BCF_PREFIX_BYTES = 9
_CONTIG = re.compile(r"##contig=<(?:.*,)?ID=([^,>]+)")
_LENGTH = re.compile(r"[<,]length=(\d{1,18})")


@dataclass(frozen=True)
class VcfHeader:
    donors: tuple[str, ...]
    contigs: dict[str, int | None]  # with their lengths, where given
    is_bcf: bool


def donors_in(column_line: str) -> tuple[str, ...]:
    return tuple(name.strip() for name in column_line.rstrip().split("\t")[9:])


def read_vcf_header(source: Source, name: Path | str | None = None) -> VcfHeader:
    file = name_of(source, name)
    contigs: dict[str, int | None] = {}
    with open_bytes(source, file) as stream:
        is_bcf = stream.read(len(BCF_MAGIC)) == BCF_MAGIC
        stream.seek(_BCF_PREFIX_BYTES if is_bcf else 0)
        size = 0
        while raw := stream.readline(limits.VCF_LINE_BYTES):
            line = raw.decode("utf-8-sig", "replace")
            if line.strip() and not line.startswith("#"):
                break
            size += max(len(raw), 16)  # so that endless empty lines are refused as quickly
            limits.within(
                size, limits.VCF_HEADER_BYTES, "bytes of header", file, "Shorten the header."
            )
            if line.startswith("#CHROM\t"):
                return VcfHeader(_distinct(donors_in(line), file), contigs, is_bcf)
            if contig := _CONTIG.match(line):
                length = _LENGTH.search(line)
                contigs[contig[1]] = int(length[1]) if length else None
    raise InputError(
        "not_a_vcf",
        file,
        "It is not a VCF or BCF: no tab-separated #CHROM line comes before its records.",
        "Give the genotypes as .vcf, .vcf.gz or .bcf. "
        f"For PLINK files use {command('plink2 --export vcf')}.",
    )


def _distinct(donors: tuple[str, ...], file: Path | str | None) -> tuple[str, ...]:
    for donor, times in Counter(donors).items():
        if times > 1 or not donor:
            raise InputError(
                "vcf_donor_names",
                file,
                f"Two samples are called {donor}." if donor else "A sample has no name.",
                f"Give each its own name with {command('bcftools reheader --samples')}.",
            )
    return donors


def donor_names(source: Source, name: Path | str | None = None) -> tuple[str, ...]:
    return read_vcf_header(source, name).donors
