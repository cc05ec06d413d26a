"""The chosen donors' genotypes at given sites, combined over VCFs."""

import threading
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I32, I64, U8, Array, Bool
from ambiscope.base.counts import Genotypes, Sites
from ambiscope.base.counts_file import site_keys
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command, option
from ambiscope.base.progress import Progress, silent
from ambiscope.base.user_files.vcf_header import VcfHeader, read_vcf_header
from ambiscope.core.inputs.contigs import match_contigs
from ambiscope.core.inputs.vcf import record_kernel as column
from ambiscope.core.inputs.vcf.genotype_kernel import (
    CONFLICT,
    FIELDS,
    parse_genotypes,
    place_genotypes,
)
from ambiscope.core.inputs.vcf.records import Records, map_records

STAGE = "Reading genotypes"
_FORMAT_KEYS = 256
_BLOCK_LAYERS = 20  # each layer of overlapping blocks costs a pass over the sites
# Two sets of calls on one person disagree far less often than this, and two people more.
_MOST_DISAGREEMENT = 0.15
_FEWEST_REPEATS = 50

COMPLEMENT = np.zeros(256, np.uint8)
COMPLEMENT[list(b"ACGT")] = list(b"TGCA")


@dataclass(frozen=True)
class VcfGenotypes:
    """Genotypes from a VCF, with what its records said of each site."""

    genotypes: Genotypes
    listed: Bool  # per site: some record gives it
    well_imputed: Bool  # per site: and one of them is not below the lowest R2
    other_strand: Bool  # per site: its record is on the other strand, and was corrected
    fields: Counter[str]  # genotypes taken from each FORMAT field

    @property
    def funnel(self) -> dict[str, int]:
        funnel = {"covered": int(self.listed.sum())}
        if self.well_imputed.sum() < funnel["covered"]:
            funnel["well imputed"] = int(self.well_imputed.sum())
        return funnel


@dataclass(frozen=True)
class _Found:
    """The records of a chunk that give some site."""

    first: I64
    last: I64
    swapped: U8
    other_strand: Bool
    well_imputed: Bool
    probability: U8
    field_uses: I64


class _Locator:
    """Finds the sites that a VCF's records give."""

    def __init__(self, sites: Sites, keys: I64, header: VcfHeader) -> None:
        self._sites, self._keys = sites, keys
        self._contig_of: dict[str, int] = {}
        self._lock = threading.Lock()
        self._match(list(header.contigs))

    def _match(self, names: list[str]) -> I64:
        with self._lock:
            if not self._contig_of.keys() >= set(names):
                known = list(self._contig_of | dict.fromkeys(names))
                matched = match_contigs(known, self._sites.contigs).tolist()
                self._contig_of = dict(zip(known, matched, strict=True))
            return np.array([self._contig_of[name] for name in names], np.int64)

    def locate(self, records: Records) -> tuple[I64, I64, I64, Bool, Bool]:
        """Lines, their first and last sites, and whether each is swapped or on the other strand."""
        table, sites = records.table, self._sites
        kinds = table[column.KIND]
        lines = np.flatnonzero((kinds == column.SNP) | (kinds == column.NO_ALT))
        names, index = records.contigs(lines)
        contig = self._match(names)[index] << 32
        first = np.searchsorted(self._keys, contig | table[column.POSITION][lines])
        ends = contig | table[column.END][lines]
        hit = (first < len(sites)) & (self._keys.take(first, mode="clip") < ends)
        lines, first, last = lines[hit], first[hit], np.searchsorted(self._keys, ends[hit])

        ref, alt = table[column.REF_BASE][lines], table[column.ALT_BASE][lines]
        site_ref, site_alt = sites.ref[first], sites.alt[first]

        def are(a: Array, b: Array, c: Array, d: Array) -> Bool:
            return np.asarray((a == c) & (b == d))

        no_alt = kinds[lines] == column.NO_ALT
        single = table[column.END][lines] - table[column.POSITION][lines] == 1
        same = np.where(no_alt, ~single | (ref == site_ref), are(ref, alt, site_ref, site_alt))
        swapped = np.where(no_alt, single & (ref == site_alt), are(ref, alt, site_alt, site_ref))
        ref, alt = COMPLEMENT[ref], COMPLEMENT[alt]
        open_ = ~(same | swapped | no_alt)
        flipped_swapped = open_ & are(ref, alt, site_alt, site_ref)
        flipped = open_ & are(ref, alt, site_ref, site_alt) | flipped_swapped
        fits = same | swapped | flipped
        return (
            lines[fits],
            first[fits],
            last[fits],
            (swapped | flipped_swapped)[fits],
            flipped[fits],
        )


def _parse(locator: _Locator, column_of_sample: I32, min_r2: float, records: Records) -> _Found:
    lines, first, last, swapped, flipped = locator.locate(records)
    quality = np.empty(len(lines))
    probability = np.zeros((len(lines), column_of_sample.max() + 1, 3), np.uint8)
    field_uses = np.zeros(len(FIELDS) + 1, np.int64)
    broken = parse_genotypes(
        records.text,
        records.table[column.INFO_AT][lines],
        records.table[column.STOP_AT][lines],
        column_of_sample,
        np.empty(_FORMAT_KEYS, np.int64),
        np.empty(len(FIELDS) + 1, np.int64),
        np.zeros(3),
        quality,
        probability,
        field_uses,
    )
    if broken >= 0:
        raise records.broken(lines[broken], "does not have a column for each sample")
    poor = quality < min_r2
    probability[poor] = 0
    return _Found(first, last, swapped.view(np.uint8), flipped, ~poor, probability, field_uses)


def read_donor_names(paths: Sequence[Path]) -> tuple[str, ...]:
    """The samples of all the files. A name in several files is one donor."""
    return tuple(dict.fromkeys(name for path in paths for name in read_vcf_header(path).donors))


def read_in_detail(
    paths: Sequence[Path],
    sites: Sites,
    donors: Sequence[str],
    min_r2: float,
    threads: int,
    progress: Progress = silent,
) -> VcfGenotypes:
    remedy = f"Name the pooled donors in {option('donors')}."
    limits.within(len(donors), limits.DONORS, "donors", paths[0], remedy)
    limits.within(len(sites) * len(donors), limits.GENOTYPES, "genotypes", paths[0], remedy)
    probability = np.zeros((len(sites), len(donors), 3), np.uint8)
    listed, well_imputed, other_strand = np.zeros((3, len(sites)), np.bool_)
    repeats = np.zeros((len(donors), 2), np.int64)
    field_uses = np.zeros(len(FIELDS) + 1, np.int64)
    keys, index_of = site_keys(sites), {name: i for i, name in enumerate(donors)}
    for path in paths if len(sites) else ():
        header = read_vcf_header(path)
        donor_of_sample = np.array([index_of.get(name, -1) for name in header.donors], np.int32)
        chosen = donor_of_sample >= 0
        if not chosen.any():
            continue
        columns = np.where(chosen, np.cumsum(chosen) - 1, -1).astype(np.int32)
        parse = partial(_parse, _Locator(sites, keys, header), columns, min_r2)
        in_blocks = 0
        for found in map_records(parse, path, header, True, threads):
            first, last = found.first, found.last
            in_blocks += int((last - first - 1).sum())
            most = _BLOCK_LAYERS * len(sites)
            limits.within(in_blocks, most, "SNPs in gVCF blocks", path, "Blocks must not overlap.")
            place_genotypes(
                found.probability, first, last, found.swapped, donor_of_sample[chosen],
                probability, repeats,
            )  # fmt: skip
            listed[first] = True
            well_imputed[first[found.well_imputed]] = True
            other_strand[first[found.other_strand]] = True
            field_uses += found.field_uses
            if len(last):
                progress(STAGE, last[-1] / len(sites))
    for donor in np.flatnonzero(repeats[:, 1]).tolist():
        _require_one_person(donors[donor], repeats[donor], paths)
        calls = probability[:, donor]
        calls[(calls == CONFLICT).all(axis=1)] = 0
    fields = +Counter(dict(zip(FIELDS, field_uses.tolist(), strict=False)))
    genotypes = Genotypes(tuple(donors), probability)
    return VcfGenotypes(genotypes, listed, well_imputed, other_strand, fields)


def _require_one_person(donor: str, repeats: I64, paths: Sequence[Path]) -> None:
    share = repeats[1] / repeats.sum()
    if len(paths) > 1 and repeats.sum() >= _FEWEST_REPEATS and share > _MOST_DISAGREEMENT:
        raise InputError(
            "vcf_donor_names",
            paths[-1],
            f"Several files have a sample called {donor}, and they disagree at {share:.0%} of "
            "the sites that they share.",
            f"Give each person their own name with {command('bcftools reheader --samples')}.",
        )


def read_genotypes(
    paths: Sequence[Path],
    sites: Sites,
    donors: Sequence[str] | None = None,
    min_r2: float = 0.0,
    threads: int = 1,
) -> tuple[Genotypes, dict[str, int]]:
    """Genotypes at `sites`, of all donors by default. What no record gives stays unknown."""
    from_vcf = read_in_detail(paths, sites, donors or read_donor_names(paths), min_r2, threads)
    return from_vcf.genotypes, from_vcf.funnel
