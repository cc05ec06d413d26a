"""Genes from a GTF file, and peaks or other regions from a BED file."""

import codecs
import re
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I8, I32, I64, Array, Bool
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.streams import open_bytes
from ambiscope.core.inputs.annotations.gtf import LINE, MAX_POSITION, NO_GENE_ID, scan_gtf
from ambiscope.core.inputs.bam_bytes import PADDING

MAX_FEATURES = 2_000_000
MAX_GTF_BYTES = 8_000 * limits.MB
MAX_GTF_LINES = 50_000_000  # of genes, transcripts and exons
MAX_LINE = limits.MB
PEAK_NAME = re.compile(r"(.+)[:_-](\d{1,10})[-_](\d{1,10})")

_GTF_COLUMNS = ("starts_run", "start", "end", "strand", "is_exon")
_VALUE = rb'[ =]+"*([^";\t\r\n]*)'
_CONTIG, _GENE_ID = re.compile(rb'"?([^\t"]*)'), re.compile(b"gene_id" + _VALUE)
_GENE_NAMES = [re.compile(rb"[\t ;]" + key + _VALUE) for key in (b"gene_name", b"gene")]
# R writes round positions as 1e+05. Excel's 1.2E+08 has lost digits, and is refused.
_POSITION = re.compile(r"[0-9]{1,10}(\.0)?|[0-9](\.[0-9]+)?e\+0[0-9]")
_SEPARATOR = re.compile(r" *+[^\s,;]++ *+([\t,;])")  # or else spaces
# A spreadsheet's row of sums would pass for a region.
_BED_COMMENT = re.compile(r'"?(#|track\b|browser\b|(?i:(grand )?total|sum)\b)|[\s,;"]*$')
# As programs write a line. Trying this first reads a file of peaks twice as fast.
_PLAIN_REGION = re.compile(r"(\w[\w.]*)\t([0-9]{1,10})\t([0-9]{1,10})(?:\t|$)")


@dataclass(frozen=True)
class Intervals:
    contigs: tuple[str, ...]
    contig: I32
    start: I64  # 0-based
    end: I64  # not included

    def take(self, rows: Array) -> "Intervals":
        return replace(self, contig=self.contig[rows], start=self.start[rows], end=self.end[rows])

    def names(self) -> tuple[str, ...]:
        columns = zip(self.contig.tolist(), self.start.tolist(), self.end.tolist(), strict=True)
        return tuple(f"{self.contigs[contig]}:{start}-{end}" for contig, start, end in columns)


@dataclass(frozen=True)
class Genes:
    """A GTF's gene, transcript and exon lines."""

    ids: tuple[str, ...]
    names: tuple[str, ...]
    parts: Intervals
    gene: I32
    strand: I8  # 0 for plus, 1 for minus, -1 for either
    is_exon: Bool


def merge_overlaps(start: I64, end: I64) -> tuple[I64, I64]:
    """The same stretches in order, with those that overlap made one."""
    start, end = np.sort(start), np.sort(end)
    apart = start[1:] >= end[:-1]
    return np.append(start[:1], start[1:][apart]), np.append(end[:-1][apart], end[-1:])


def read_bed(path: Path) -> Intervals:
    """The regions in order, with those that overlap made one."""
    contigs: dict[str, int] = {}
    regions: list[int] = []
    pieces = _whole_lines(path, limits.TABLE_BYTES)
    lines = (line for text in pieces for line in text.decode(errors="replace").splitlines())
    for number, line in enumerate(lines, 1):
        if number > MAX_FEATURES:
            limits.within(number, MAX_FEATURES, "lines", path, "Give fewer, wider regions.")
        if _BED_COMMENT.match(line):
            continue
        if region := _region(line):
            name, start, end = region
            if not start <= end < MAX_POSITION:
                raise _not_bed(path, f"Line {number} ends before it starts, or beyond any genome.")
            lane = contigs.setdefault(name, len(contigs)) << 32
            if start < end:
                regions += lane + start, lane + end
        elif contigs or re.search(r'[\t,;][ "]?\d', line):  # else a title or a header
            cause = f"Line {number} is not a contig, a start and an end: {line[:60]!r}."
            raise _not_bed(path, cause)
    if not regions:
        raise _not_bed(path, "It holds no regions.")
    starts, ends = merge_overlaps(*np.array(regions).reshape(-1, 2).T)
    lanes = starts >> 32 << 32
    return Intervals(tuple(contigs), (lanes >> 32).astype(np.int32), starts - lanes, ends - lanes)


def _region(line: str) -> tuple[str, int, int] | None:
    if plain := _PLAIN_REGION.match(line):
        return plain[1], int(plain[2]), int(plain[3])
    separator = _SEPARATOR.match(line)
    name, start, end, *_ = *line.split(separator[1] if separator else None, 3), "", ""
    name, start, end = name.strip(' "'), start.strip(' "'), end.strip(' "')
    if _POSITION.fullmatch(start) and _POSITION.fullmatch(end):
        return name, int(float(start)), int(float(end))
    return None


def read_gtf(path: Path) -> Genes:
    """The genes in the order in which the file first names them."""
    contigs: dict[bytes, int] = {}
    genes: dict[bytes, int] = {}
    names: list[bytes] = []
    runs: list[int] = []  # a contig and a gene for each run of lines that share them
    batches = []
    n_lines = n_kept = 0
    for text in _whole_lines(path, MAX_GTF_BYTES, padding=PADDING):
        lines = np.empty(len(text) // 16, LINE)
        count, seen, fault = scan_gtf(np.frombuffer(text, np.uint8), lines)
        n_lines, n_kept = n_lines + seen, n_kept + count
        if fault:
            what = "has no gene_id" if fault == NO_GENE_ID else "is not a line of a GTF file"
            raise _not_gtf(path, f"Line {n_lines} {what}.")
        lines = lines[:count]
        for at, id_at in lines[["at", "id_at"]][lines["starts_run"]].tolist():
            gene_id = _first_group(_GENE_ID.match(text, id_at))
            gene = genes.setdefault(gene_id, len(genes)) if gene_id else -1
            if gene == len(names):
                end = text.index(b"\n", id_at)
                found = (_first_group(key.search(text, at, end)) for key in _GENE_NAMES)
                names.append(next(filter(None, found), gene_id))
            runs += contigs.setdefault(_first_group(_CONTIG.match(text, at)), len(contigs)), gene
        batches.append([lines[name].copy() for name in _GTF_COLUMNS])
        limits.within(len(genes), MAX_FEATURES, "genes", path, "Give a gene annotation.")
        limits.within(n_kept, MAX_GTF_LINES, "exons", path, "Give a gene annotation.")
    if not genes:
        raise _not_gtf(path, "It holds no genes or exons.")
    starts_run, start, end_at, strand, is_exon = map(np.concatenate, zip(*batches, strict=True))
    contig, gene_of = np.array(runs, np.int32).reshape(-1, 2)[np.cumsum(starts_run) - 1].T
    keep = gene_of >= 0
    parts = Intervals(_decoded(contigs), contig, start, end_at).take(keep)
    return Genes(
        _decoded(genes), _decoded(names), parts, gene_of[keep], strand[keep], is_exon[keep]
    )


def _first_group(match: re.Match[bytes] | None) -> bytes:
    return bytes(match[1]).strip() if match else b""


def _decoded(names: dict[bytes, int] | list[bytes]) -> tuple[str, ...]:
    return tuple(name.decode(errors="replace") for name in names)


def _whole_lines(path: Path, limit: int, padding: int = 0) -> Iterator[bytes]:
    """The text, gzipped or not, in pieces that end a line and then have `padding` zeros."""
    with open_bytes(path) as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        while text := file.read(limits.MB // 2):
            rest = file.readline(MAX_LINE + 1)
            limits.within(len(rest), MAX_LINE, "bytes in a line", path, "Give a text file.")
            limits.within(file.tell(), limit, "bytes of text", path, "Give a smaller file.")
            if b"\n" not in text:  # lines that end as on old Macs, or in Excel for Mac
                text, rest = text.replace(b"\r", b"\n"), rest.replace(b"\r", b"\n")
            yield b"".join([text, rest, b"\n" * (not rest.endswith(b"\n")), bytes(padding)])


def _not_bed(path: Path, cause: str) -> InputError:
    remedy = "Give a BED or narrowPeak file in UTF-8, such as Cell Ranger's atac_peaks.bed."
    return InputError("not_bed", path, cause, remedy)


def _not_gtf(path: Path, cause: str) -> InputError:
    remedy = "Give the GTF file (not GFF3) that the reads were aligned with, with its tabs."
    return InputError("not_gtf", path, cause, remedy)
