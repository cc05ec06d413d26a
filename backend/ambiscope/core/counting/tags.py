"""Finding a read's barcode, UMI and gene among its tags."""

import numpy as np

from ambiscope.base.arrays import I64, U8
from ambiscope.core.counting.rows import EXONIC, INTRONIC
from ambiscope.core.inputs.alignments.bam_records import TEXT, is_integer, tag_end
from ambiscope.core.inputs.alignments.read_names import READ_NAMES
from ambiscope.core.inputs.bam_bytes import PADDING, find_byte, load_i64, load_u8, load_u16, widen
from ambiscope.core.jit import inline

# What a tag is used for. Slot 0 takes all other tags.
BARCODE, UMI, FEATURE_BARCODE, GENE, GENE_NAME, REGION, EXTRA_FLAGS = range(1, 8)
EXON_GENE, INTRON_GENE, GENE_LIST, STRAND_LIST, FUNCTION_LIST, RESCUED = range(8, 14)
N_SLOTS = 14
_RESCUED_HERE = 1 << N_SLOTS  # among the filled slots, though no tag says so

_GENE_TAGS = {
    "GX": {"GX": GENE, "GN": GENE_NAME, "RE": REGION},
    "GE": {"GE": EXON_GENE, "GI": INTRON_GENE},
    "gn": {"gn": GENE_LIST, "gs": STRAND_LIST, "gf": FUNCTION_LIST},
}
_RNA_TAGS = {"fr": FEATURE_BARCODE, "fb": FEATURE_BARCODE, "xf": EXTRA_FLAGS, "mm": RESCUED}
# Cell Ranger's xf bits for reads that its matrix leaves out.
_LOW_SUPPORT = 2  # the UMI has as many reads, or more, in another gene
_NOT_COUNTED = 4 | 32  # mates in different genes, or a UMI that targeted filtering removed
_DASH, _ZERO, _COMMA, _PLUS, _SEMICOLON, _E, _N = b"-0,+;EN"
_CODING, _UTR, _INTRON = (int.from_bytes(word, "little") for word in (b"COD", b"UTR", b"INTR"))
# Bytes at the start of the buffer, where a barcode that is a number is written out.
DIGITS_ROOM = 16


def slots_of_tags(barcode: str, umi: str | None, gene: str | None) -> U8:
    """The slot of each of the 65,536 tags. With a barcode alone, the walk stops at it."""
    tags = dict(_GENE_TAGS[gene]) if gene else {}
    if umi or gene:
        tags |= _RNA_TAGS
    tags |= {umi: UMI, barcode: BARCODE} if umi else {barcode: BARCODE}
    tags.pop(READ_NAMES, None)
    slots = np.zeros(1 << 16, np.uint8)
    for tag, slot in tags.items():
        slots[int.from_bytes(tag.encode(), "little")] = slot
    return slots


@inline
def find_tags(data: U8, at: int, end: int, slots: U8, enough: int, found: I64) -> int:
    """Note in `found` where each slot's value starts and ends. Gives the filled slots as bits.

    Stops once the bits are `enough`. -1 if a tag is malformed.
    """
    filled = 1
    while at < end and filled != enough:
        slot = load_u8(slots, load_u16(data, at))
        found[2 * slot] = at + 3
        at = tag_end(data, at, end)
        found[2 * slot + 1] = at
        filled |= 1 << slot
    return filled if at <= end else -1


@inline
def text_in(data: U8, filled: int, found: I64, slot: int) -> tuple[int, int]:
    """Where a slot's text is; nowhere if it is missing, empty, a dash or not text."""
    at, end = found[2 * slot], found[2 * slot + 1] - 1
    if not (filled >> slot) & 1 or load_u8(data, at - 1) != TEXT:
        return 0, 0
    return (0, 0) if end - at == 1 and load_u8(data, at) == _DASH else (at, end)


@inline
def _integer_in(data: U8, filled: int, found: I64, slot: int) -> int:
    """A slot's integer, or -1 if it has none or a negative one."""
    at, end = found[2 * slot], found[2 * slot + 1]
    if not (filled >> slot) & 1 or not is_integer(load_u8(data, at - 1)):
        return -1
    if load_u8(data, at - 1) & 32 and load_u8(data, end - 1) & 128:
        return -1
    return load_i64(data, at) & widen((1 << 8 * (end - at)) - 1)


@inline
def has_low_support(data: U8, filled: int, found: I64) -> bool:
    """Such a read is mostly a chimera, which carries another molecule's barcode and UMI."""
    return max(_integer_in(data, filled, found, EXTRA_FLAGS), 0) & _LOW_SUPPORT != 0


@inline
def rescue(data: U8, filled: int, found: I64) -> int:
    """STARsolo counts a multimapper whose places hold just one gene, and names that gene."""
    at, end = text_in(data, filled, found, GENE)
    return filled | _RESCUED_HERE * (at < end)


@inline
def is_rescued(data: U8, filled: int, found: I64) -> bool:
    """A multimapper that counts, because only one of its places is a gene."""
    return filled & _RESCUED_HERE != 0 or _integer_in(data, filled, found, RESCUED) == 1


@inline
def barcode_in(data: U8, filled: int, found: I64, zero_is_missing: bool) -> tuple[int, int]:
    at, end = text_in(data, filled, found, BARCODE)
    if at == end:
        value = _integer_in(data, filled, found, BARCODE)
        at = end = DIGITS_ROOM
        while value >= 0:
            at -= 1
            data[at] = _ZERO + value % 10
            value = value // 10 if value >= 10 else -1
    if zero_is_missing and end - at == 1 and load_u8(data, at) == _ZERO:
        return 0, 0
    return at, end


@inline
def gene_in(data: U8, filled: int, found: I64, reverse: bool) -> tuple[int, int, int, bool]:
    """Where the read's gene is named, its marks, and whether it was assigned to any gene."""
    if (filled >> GENE_LIST) & (filled >> STRAND_LIST) & (filled >> FUNCTION_LIST) & 1:
        return _gene_in_lists(data, found, _DASH if reverse else _PLUS)
    slot, marks = GENE, 0
    if (filled >> REGION) & 1:
        region = load_u8(data, found[2 * REGION])
        marks = EXONIC * (region == _E) + INTRONIC * (region == _N)
    elif (filled >> EXON_GENE) & 1:
        slot, marks = EXON_GENE, EXONIC
    elif (filled >> INTRON_GENE) & 1:
        slot, marks = INTRON_GENE, INTRONIC
    at, end = text_in(data, filled, found, slot)
    several = False
    for chunk in range(at, end, PADDING):
        several |= find_byte(data, chunk, _SEMICOLON) < min(end - chunk, PADDING)
    if several or max(_integer_in(data, filled, found, EXTRA_FLAGS), 0) & _NOT_COUNTED:
        return 0, 0, marks, True
    return at, end, marks, at < end


@inline
def _item_end(data: U8, at: int, end: int) -> int:
    while at < end and load_u8(data, at) != _COMMA:
        at += 1
    return at


@inline
def _gene_in_lists(data: U8, found: I64, strand: int) -> tuple[int, int, int, bool]:
    """Drop-seq lists all genes under a read. Of those on its strand, exons outrank introns."""
    gene, sign, function = found[2 * GENE_LIST], found[2 * STRAND_LIST], found[2 * FUNCTION_LIST]
    genes_end, functions_end = found[2 * GENE_LIST + 1] - 1, found[2 * FUNCTION_LIST + 1] - 1
    at = end = best = 0
    while gene < genes_end and sign < found[2 * STRAND_LIST + 1] and function < functions_end:
        gene_end = _item_end(data, gene, genes_end)
        word = load_i64(data, function)
        rank = 2 * ((word & 0xFFFFFF) == _CODING or (word & 0xFFFFFF) == _UTR)
        rank += (word & 0xFFFFFFFF) == _INTRON
        if load_u8(data, sign) == strand and rank > best:
            at, end, best = gene, gene_end, rank
        elif load_u8(data, sign) == strand and rank == best:
            same = gene_end - gene == end - at
            for i in range(end - at if same else 0):
                same &= load_u8(data, at + i) == load_u8(data, gene + i)
            end = end if same else at
        gene, sign, function = gene_end + 1, sign + 2, _item_end(data, function, functions_end) + 1
    return at, end, EXONIC * (best == 2) + INTRONIC * (best == 1), best > 0
