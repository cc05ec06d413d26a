"""The kernel that reads a GTF's lines. Python sees only the first line of each gene."""

import numpy as np

from ambiscope.base.arrays import U8, Array
from ambiscope.core.inputs.bam_bytes import PADDING, find_byte, load_i64, load_u8
from ambiscope.core.jit import inline, lean_kernel

MAX_POSITION = 1 << 31
MALFORMED, NO_GENE_ID = 1, 2

LINE = np.dtype(
    [(name, np.int64) for name in ("at", "id_at", "start", "end")]
    + [("strand", np.int8), ("is_exon", np.bool_), ("starts_run", np.bool_)],
    align=True,
)

_TAB, _NEWLINE, _SPACE, _HASH, _QUOTE, _SEMICOLON, _PLUS, _MINUS, _ZERO = b'\t\n #";+-0'
_EXON, _GENE, _TRANSCRIPT, _GENE_ID = (
    int.from_bytes(word, "little") for word in (b"exon", b"gene", b"transcri", b"gene_id")
)


@inline
def find_next(text: U8, at: int, end: int, byte: int) -> int:
    """Where the byte comes next, or `end`."""
    step = PADDING
    while step == PADDING and at < end:
        step = find_byte(text, at, byte)
        at += step
    return min(at, end)


@inline
def _number(text: U8, at: int, end: int) -> int:
    value = 0 if at < end <= at + 10 else -1
    while at < end and value >= 0:
        digit = load_u8(text, at) - _ZERO
        value = 10 * value + digit if 0 <= digit <= 9 else -1
        at += 1
    return value


@inline
def _same(text: U8, a: int, b: int, length: int) -> bool:
    for i in range(length):  # noqa: SIM110
        if load_u8(text, a + i) != load_u8(text, b + i):
            return False
    return True


@lean_kernel
def scan_gtf(text: U8, lines: Array) -> tuple[int, int, int]:
    """Fill `lines` with genes, transcripts and exons.

    Gives their number, the number of lines read, and what is wrong with the last of those, or 0.
    """
    size = len(text) - PADDING
    count = seen = 0
    line_end = -1
    while line_end + 1 < size:
        at = first = line_end + 1
        line_end = find_next(text, at, size, _NEWLINE)
        seen += 1
        while first < line_end and (load_u8(text, first) <= _SPACE or text[first] == _QUOTE):
            first += 1
        if first == line_end or load_u8(text, first) == _HASH:
            continue
        contig_end = find_next(text, at, line_end, _TAB)
        kind = find_next(text, contig_end + 1, line_end, _TAB) + 1
        start_at = find_next(text, kind, line_end, _TAB) + 1
        end_at = find_next(text, start_at, line_end, _TAB) + 1
        score = find_next(text, end_at, line_end, _TAB) + 1
        strand = find_next(text, score, line_end, _TAB) + 1
        id_at = find_next(text, find_next(text, strand, line_end, _TAB) + 1, line_end, _TAB) + 1
        if id_at > line_end:
            if load_i64(text, at) & 0xFFFFFFFFFF == 0x6B63617274:  # a browser's track line
                continue
            return count, seen, MALFORMED
        word, length = load_i64(text, kind), start_at - kind - 1
        is_exon = length == 4 and word & 0xFFFFFFFF == _EXON
        is_gene = length == 4 and word & 0xFFFFFFFF == _GENE
        if not (is_exon or is_gene or (length == 10 and word == _TRANSCRIPT)):
            continue
        start, end = _number(text, start_at, end_at - 1), _number(text, end_at, score - 1)
        if not 0 < start <= end < MAX_POSITION:
            return count, seen, MALFORMED
        while id_at < line_end and load_i64(text, id_at) & 0xFFFFFFFFFFFFFF != _GENE_ID:
            blank = load_u8(text, id_at) == _SPACE or load_u8(text, id_at) == _QUOTE
            id_at = 1 + (id_at if blank else find_next(text, id_at, line_end, _SEMICOLON))
        if id_at >= line_end:
            return count, seen, NO_GENE_ID
        line, previous = lines[count], lines[max(count - 1, 0)]
        line["starts_run"] = not (
            count > 0
            and _same(text, at, previous["at"], contig_end + 1 - at)
            and _same(
                text,
                id_at,
                previous["id_at"],
                find_next(text, id_at, line_end, _SEMICOLON) + 1 - id_at,
            )
        )
        sign = load_u8(text, strand)
        line["strand"] = 0 if sign == _PLUS else 1 if sign == _MINUS else -1
        line["at"], line["id_at"], line["is_exon"] = at, id_at, is_exon
        line["start"], line["end"] = start - 1, end
        count += 1
    return count, seen, 0
