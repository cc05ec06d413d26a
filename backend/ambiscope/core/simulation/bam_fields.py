"""The fields of a BAM record (SAM specification, section 4.2).

Each `put_` writes at `at` and returns where the next field goes.
"""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import I64, U8
from ambiscope.core.digits import put_number
from ambiscope.core.jit import inline
from ambiscope.core.simulation.bases import LETTERS, binned_quality
from ambiscope.core.simulation.chance import draw
from ambiscope.core.simulation.sequence import BASES, QUALITIES

MATCH, SKIP, CLIP = 0, 3, 4
FPAIRED, FPROPER_PAIR, FUNMAP, FMUNMAP, FREVERSE, FMREVERSE = 1, 2, 4, 8, 16, 32
FREAD1, FREAD2, FSECONDARY, FQCFAIL, FDUP = 64, 128, 256, 512, 1024
FLOW_CELL = "HSIMULDXX"
LANES = 4

# Offsets in a record. They are not the reader's, so that each is a check on the other.
_AT_N_CIGAR, _AT_N_BASES, _AT_MATE, _AT_NAME = 16, 20, 24, 36
_NAME_PREFIX = np.frombuffer(f"A00001:1:{FLOW_CELL}:".encode(), np.uint8)
_NAME_LENGTH = len(_NAME_PREFIX) + len("1:1101:10000:10000\0")
_COLON = ord(":")
_NAME, _BARCODE_ERROR, _BARCODE_QUALITY = range(3)  # a read's random streams


class TagTexts(NamedTuple):
    """The texts of a modality's tags, as rows of bytes that end in zero."""

    barcodes: U8
    suffix: int  # the length of the "-1" that a barcode has in CB but not in CR
    read_groups: U8  # per lane
    gene_ids: U8
    gene_names: U8
    transcript_ids: U8


def codes(words: str) -> list[int]:
    """Short texts as numbers for `put`: a tag with its type, such as NHC, takes three bytes."""
    return [int.from_bytes(word.encode(), "little") for word in words.split()]


_CR, _CY, _CB, _RG = codes("CRZ CYZ CBZ RGZ")


@inline
def put(out: U8, at: int, value: int, size: int) -> int:
    for k in range(size):
        out[at + k] = value >> (8 * k)
    return at + size


@inline
def put_small(out: U8, at: int, tag: int, value: int) -> int:
    """A tag whose value takes one byte."""
    return put(out, at, tag | value << 24, 4)


@inline
def put_text(out: U8, at: int, texts: U8, row: int) -> int:
    k = 0
    while texts[row, k]:
        out[at + k] = texts[row, k]
        k += 1
    return at + k


@inline
def put_text_tag(out: U8, at: int, tag: int, texts: U8, row: int) -> int:
    return put(out, put_text(out, put(out, at, tag, 3), texts, row), 0, 1)


@inline
def put_bases_tag(out: U8, at: int, tag: int, bits: int, length: int) -> int:
    at = put(out, at, tag, 3)
    for k in range(length):
        out[at + k] = LETTERS[(bits >> (2 * k)) & 3]
    return put(out, at + length, 0, 1)


@inline
def put_qualities_tag(out: U8, at: int, tag: int, bits: int, length: int) -> int:
    at = put(out, at, tag, 3)
    for k in range(length):
        out[at + k] = 33 + binned_quality((bits >> (3 * k)) & 0xFF)
    return put(out, at + length, 0, 1)


@inline
def put_barcode(out: U8, at: int, labels: TagTexts, droplet: int, key: int, valid: bool) -> int:
    """CR as sequenced, its qualities, and CB as corrected."""
    first = put(out, at, _CR, 3)
    length = put_text(out, first, labels.barcodes, droplet) - first - labels.suffix
    bits = draw(key, _BARCODE_ERROR)
    if labels.suffix and bits & 31 == 0:
        out[first + ((bits >> 8) & 15)] = LETTERS[(bits >> 16) & 3]
    at = put(out, first + length, 0, 1)
    at = put_qualities_tag(out, at, _CY, draw(key, _BARCODE_QUALITY), length)
    return put_text_tag(out, at, _CB, labels.barcodes, droplet) if valid else at


@inline
def put_read_group(out: U8, at: int, labels: TagTexts, key: int) -> int:
    return put_text_tag(out, at, _RG, labels.read_groups, draw(key, _NAME) % LANES)


@inline
def put_name(out: U8, record: int, key: int) -> int:
    """An Illumina name: lane, tile and place."""
    at = record + _AT_NAME
    for k in range(len(_NAME_PREFIX)):
        out[at + k] = _NAME_PREFIX[k]
    bits = draw(key, _NAME)
    at = put_number(out, at + len(_NAME_PREFIX), 1 + bits % LANES)
    at = put_number(out, put(out, at, _COLON, 1), 1101 + ((bits >> 2) & 1023))
    at = put_number(out, put(out, at, _COLON, 1), 10_000 + 9 * ((bits >> 12) & 4095))
    at = put_number(out, put(out, at, _COLON, 1), 10_000 + 15 * ((bits >> 24) & 4095))
    return put(out, at, 0, 1)


@inline
def put_operation(out: U8, at: int, length: int, operation: int) -> int:
    """A CIGAR operation, unless it is empty."""
    return put(out, at, length << 4 | operation, 4) if length else at


@inline
def put_sequence(out: U8, record: int, at: int, read: U8, length: int) -> int:
    """The bases and qualities, which follow the CIGAR and so fix its length."""
    put(out, record + _AT_N_CIGAR, (at - record - _AT_NAME - _NAME_LENGTH) >> 2, 2)
    put(out, record + _AT_N_BASES, length, 4)
    for k in range(length >> 1):
        out[at + k] = 16 << read[BASES, 2 * k] | 1 << read[BASES, 2 * k + 1]
    if length & 1:
        out[at + (length >> 1)] = 16 << read[BASES, length - 1]
    at += (length + 1) >> 1
    for k in range(length):
        out[at + k] = read[QUALITIES, k]
    return at + length


@inline
def put_place(out: U8, record: int, contig: int, start: int, end: int, mapq: int, flag: int) -> int:
    at = put(out, put(out, record + 4, contig, 4), start, 4)
    at = put(out, put(out, at, _NAME_LENGTH, 1), mapq, 1)
    at = put(out, at, _index_bin(start, end - 1), 2)
    return put(out, at + 2, flag, 2)


@inline
def put_mate(out: U8, record: int, contig: int, start: int, template_length: int) -> int:
    at = put(out, put(out, record + _AT_MATE, contig, 4), start, 4)
    return put(out, at, template_length, 4)


@inline
def _index_bin(first: int, last: int) -> int:
    for shift in range(14, 29, 3):
        if first >> shift == last >> shift:
            return ((1 << (29 - shift)) - 1) // 7 + (first >> shift)
    return 0


@inline
def contig_of(starts: I64, position: int, earlier: int) -> int:
    """Reads come sorted, so the search goes on from the contig of an earlier one."""
    while earlier + 2 < len(starts) and position >= starts[earlier + 1]:
        earlier += 1
    return earlier
