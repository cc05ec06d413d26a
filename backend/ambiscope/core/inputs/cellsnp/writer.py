"""Counts as a cellsnp-lite folder."""

from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path

import deflate
import numpy as np

from ambiscope.base.arrays import I32, I64, U8, U32, starts_of
from ambiscope.base.counts import ALT, OTHER, Counts, Modality
from ambiscope.core.digits import put_number
from ambiscope.core.jit import lean_kernel
from ambiscope.core.threads import map_threads

TAGS = ("AD", "DP", "OTH")
_VCF_HEADER = """\
##fileformat=VCFv4.2
##source=ambiscope
##INFO=<ID=AD,Number=1,Type=Integer,Description="Molecules with ALT">
##INFO=<ID=DP,Number=1,Type=Integer,Description="Molecules with REF or ALT">
##INFO=<ID=OTH,Number=1,Type=Integer,Description="Molecules with another base">
{}#CHROM\tPOS\tID\tREF\tALT\tQUAL\tFILTER\tINFO
"""
_MTX_BANNER = b"%%MatrixMarket matrix coordinate integer general\n%"
_MTX_HEADER_BYTES = 100
_CALLS_AT_A_TIME = 1 << 18
_LONGEST_ENTRY = 3 * 11
# A record from its position on. The kernel fills in each mark.
_RECORD = np.frombuffer(b"\t\0\t.\t\4\t\5\t.\tPASS\tAD=\1;DP=\2;OTH=\3\n", np.uint8)
_POSITION_MARK, _REF_MARK, _ALT_MARK = 0, 4, 5
_TAB, _NEWLINE = b"\t\n"


@lean_kernel
def _by_site(first_call: I64, site: I32, allele: U8, next_place: I64, calls: U32) -> None:
    """Sort calls by site, each as its barcode above two bits of allele."""
    for barcode in range(len(first_call) - 1):
        for call in range(first_call[barcode], first_call[barcode + 1]):
            calls[next_place[site[call]]] = barcode << 2 | allele[call]
            next_place[site[call]] += 1


@lean_kernel
def _format_entries(
    calls: U32, starts: I64, first_row: int, tag: int, out: U8, sums: I64
) -> tuple[int, int]:
    """One tag's lines for a run of sites, and its sum at each. Gives bytes and lines written."""
    at = entries = 0
    for row in range(len(starts) - 1):
        count = 0
        for i in range(starts[row], starts[row + 1]):
            allele, barcode = calls[i] & 3, int(calls[i]) >> 2
            count += allele == ALT if tag == 0 else (allele == OTHER) == (tag == 2)
            if count and (i + 1 == starts[row + 1] or calls[i + 1] >> 2 != barcode):
                at = put_number(out, at, first_row + row + 1)
                out[at] = _TAB
                at = put_number(out, at + 1, barcode + 1)
                out[at] = _TAB
                at = put_number(out, at + 1, count)
                out[at] = _NEWLINE
                at += 1
                entries += 1
                sums[row] += count
                count = 0
    return at, entries


@lean_kernel
def _format_records(
    names: U8, name_start: I64, contig: I32, values: I64, template: U8, out: U8
) -> int:
    """A line for each site: its contig's name, then `template` with `values[mark, site]`."""
    at = 0
    for site in range(len(contig)):
        for i in range(name_start[contig[site]], name_start[contig[site] + 1]):
            out[at] = names[i]
            at += 1
        for letter in template:
            if letter < _REF_MARK:
                at = put_number(out, at, values[letter, site])
            else:
                out[at] = values[letter, site] if letter <= _ALT_MARK else letter
                at += 1
    return at


def write_cellsnp(counts: Counts, modality: Modality, folder: Path, threads: int = 1) -> None:
    """All barcodes, at the sites that this modality covers."""
    molecules, sites = counts.modalities[modality].molecules, counts.sites
    depth = np.bincount(molecules.site, minlength=len(sites))
    calls = np.empty(len(molecules.site), np.uint32)
    first_call = molecules.call_start[molecules.start]
    _by_site(first_call, molecules.site, molecules.allele, starts_of(depth), calls)
    covered = np.flatnonzero(depth)
    starts = starts_of(depth[covered])
    encoded = [name.encode() for name in sites.contigs]
    names = np.frombuffer(b"".join(encoded), np.uint8)
    name_start = starts_of(np.array([len(name) for name in encoded], np.int64))
    longest_record = max(map(len, encoded), default=0) + len(_RECORD) + 4 * 20

    def format_rows(rows: tuple[int, int]) -> tuple[list[U8], list[int], bytes]:
        own_starts, own = starts[rows[0] : rows[1] + 1], covered[rows[0] : rows[1]]
        values = np.zeros((_ALT_MARK + 1, len(own)), np.int64)
        values[_POSITION_MARK] = sites.position[own] + 1
        values[_REF_MARK], values[_ALT_MARK] = sites.ref[own], sites.alt[own]
        texts, entries = [], []
        for tag in range(len(TAGS)):
            out = np.empty((own_starts[-1] - own_starts[0]) * _LONGEST_ENTRY, np.uint8)
            size, lines = _format_entries(calls, own_starts, rows[0], tag, out, values[1 + tag])
            texts.append(out[:size])
            entries.append(lines)
        out = np.empty(len(own) * longest_record, np.uint8)
        size = _format_records(names, name_start, sites.contig[own], values, _RECORD, out)
        return texts, entries, deflate.gzip_compress(out[:size].data, 1)

    folder.mkdir(parents=True, exist_ok=True)
    (folder / "cellSNP.samples.tsv").write_bytes(b"\n".join([*counts.barcodes.tolist(), b""]))
    edges = np.searchsorted(starts, np.arange(0, len(calls), _CALLS_AT_A_TIME))
    runs = list(pairwise(sorted({*edges.tolist(), len(covered)})))
    with ExitStack() as stack:
        vcf = stack.enter_context((folder / "cellSNP.base.vcf.gz").open("wb"))
        files = [stack.enter_context((folder / f"cellSNP.tag.{t}.mtx").open("wb")) for t in TAGS]
        contigs = "".join(f"##contig=<ID={name}>\n" for name in sites.contigs)
        vcf.write(deflate.gzip_compress(_VCF_HEADER.format(contigs).encode()))
        totals = np.zeros(len(TAGS), np.int64)
        for file in files:
            file.seek(_MTX_HEADER_BYTES)  # the header holds a count that is not known yet
        for at in range(0, len(runs), 4 * threads):
            for texts, entries, records in map_threads(
                format_rows, runs[at : at + 4 * threads], threads
            ):
                vcf.write(records)
                totals += entries
                for file, text in zip(files, texts, strict=True):
                    file.write(text.data)
        for file, total in zip(files, totals, strict=True):
            shape = b"\n%d\t%d\t%d\n" % (len(covered), len(counts.barcodes), total)
            file.seek(0)
            file.write(_MTX_BANNER.ljust(_MTX_HEADER_BYTES - len(shape)) + shape)
