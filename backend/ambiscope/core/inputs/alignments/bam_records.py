"""The layout of a BAM record. Every length is checked here before a kernel relies on it."""

from ambiscope.base.arrays import U8
from ambiscope.core.inputs.bam_bytes import (
    PADDING,
    find_byte,
    load_i32,
    load_u8,
    load_u16,
    load_u32,
)
from ambiscope.core.jit import inline, lean_kernel

MAX_RECORD = 16 << 20

# Offsets from the start of a record, which begins with the size of the rest.
CONTIG, POSITION, NAME_LENGTH, MAPQ, N_CIGAR, FLAG = 4, 8, 12, 13, 16, 18
N_BASES, MATE_CONTIG, MATE_POSITION, TEMPLATE_LENGTH, NAME = 20, 24, 28, 32, 36

PAIRED, UNMAPPED, MATE_UNMAPPED, REVERSE, MATE_REVERSE, SECOND_MATE = 1, 4, 8, 16, 32, 128
SECONDARY = 256
NOT_PRIMARY = SECONDARY | 512 | 2048  # or failed quality control, or supplementary

# Bit sets over the CIGAR operations MIDNSHP=X.
ALIGNS, USES_READ, USES_GENOME = 0b110000001, 0b110010011, 0b110001101

TEXT, CHARACTER, _HEX, _ARRAY = b"ZAHB"
_BYTE, _SHORT, _INT, _FLOAT, _DOUBLE = b"csifd"


@inline
def tags_start(data: U8, at: int, n_contigs: int) -> int:
    """Where the tags of the whole record at `at` begin, or -1 if its fields do not fit in it."""
    n_bases = load_i32(data, at + N_BASES)
    name_length = load_u8(data, at + NAME_LENGTH)
    tags = at + NAME + name_length + 4 * load_u16(data, at + N_CIGAR)
    tags += ((n_bases + 1) >> 1) + n_bases
    valid = (n_bases >= 0) & (name_length > 0) & (tags <= at + 4 + load_i32(data, at))
    valid &= (load_i32(data, at + CONTIG) >= -1) & (load_i32(data, at + CONTIG) < n_contigs)
    valid &= load_i32(data, at + POSITION) >= -1
    return tags if valid else -1


@inline
def _number_width(kind: int) -> int:
    lower = kind | 32
    if lower == _BYTE or kind == CHARACTER:
        return 1
    if lower == _SHORT:
        return 2
    return 4 if lower == _INT or kind == _FLOAT else 8 if kind == _DOUBLE else 0


@inline
def tag_end(data: U8, at: int, end: int) -> int:
    """Where the tag at `at` ends: past `end`, the end of its record, if it is malformed."""
    kind = load_u8(data, at + 2)
    at += 3
    if kind == TEXT or kind == _HEX:  # noqa: SIM109
        step = PADDING
        while step == PADDING and at < end:
            step = find_byte(data, at, 0)
            at += step
        return at + 1
    if kind == _ARRAY:
        width = _number_width(load_u8(data, at))
        length = load_u32(data, at + 1)
        return at + 5 + width * length if width else end + 1
    width = _number_width(kind)
    return at + width if width else end + 1


@inline
def is_integer(kind: int) -> bool:
    return ((kind | 32) == _BYTE) | ((kind | 32) == _SHORT) | ((kind | 32) == _INT)


@lean_kernel
def first_record(data: U8, n_contigs: int) -> int:
    """The first place where four records follow one another, or -1.

    This is a guess, but never a silent one: the scan of the bytes before it must end right there.
    """
    for start in range(len(data)):
        at, found = start, 0
        while found < 4 and at + NAME <= len(data):
            end = at + 4 + load_i32(data, at)
            if end > len(data) or tags_start(data, at, n_contigs) < 0:
                break
            letter, name_end = at + NAME, at + NAME + load_u8(data, at + NAME_LENGTH) - 1
            while letter < name_end and load_u8(data, letter) >= 32:
                letter += 1
            mate_contig = load_i32(data, at + MATE_CONTIG)
            if letter < name_end or load_u8(data, letter) or not -1 <= mate_contig < n_contigs:
                break
            at, found = end, found + 1
        if found == 4:
            return start
    return -1
