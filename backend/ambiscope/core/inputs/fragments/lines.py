"""The kernel that finds the first four columns of a fragments file's lines."""

from ambiscope.base.arrays import I32, U8
from ambiscope.core.inputs.annotations.gtf import MAX_POSITION, find_next
from ambiscope.core.inputs.bam_bytes import find_byte, load_i64, load_u8
from ambiscope.core.jit import inline, lean_kernel

# A line's columns. A contig and a barcode each take two: where they start and end in the text.
# A contig that ends at 0 is the same as the line before's.
CONTIG, START, END, BARCODE, N_COLUMNS = 0, 2, 3, 4, 6
SHORTEST_LINE = 8

_TAB, _NEWLINE, _RETURN, _HASH, _ZERO = b"\t\n\r#0"
_MOST_DIGITS = 10
_BYTES = 0x0101010101010101


@inline
def _position(text: U8, at: int) -> tuple[int, int]:
    """The number before the next tab, or -1, and where the next column starts."""
    length = find_byte(text, at, _TAB)
    if not 0 < length <= _MOST_DIGITS:
        return -1, at
    # Up to eight digits are checked and joined at once, in pairs, then fours, then all.
    digits = (load_i64(text, at) ^ _ZERO * _BYTES) << 8 * max(8 - length, 0)
    is_number = (digits | digits + 6 * _BYTES) & ~(15 * _BYTES) == 0
    value = (digits * 10 + (digits >> 8)) & 0x00FF00FF00FF00FF
    value = (value * 100 + (value >> 16)) & 0x0000FFFF0000FFFF
    value = (value * 10_000 + (value >> 32)) & 0xFFFFFFFF
    for i in range(8, length):
        digit = load_u8(text, at + i) ^ _ZERO
        value, is_number = 10 * value + digit, is_number and digit <= 9
    return value if is_number else -1, at + length + 1


@lean_kernel
def split_lines(text: U8, size: int, lines: I32) -> tuple[int, int]:
    """Fill `lines` from text that ends with a newline, and is padded.

    Gives their number, and where the first line that is not a fragment starts, or `size`.
    """
    count = at = last_contig = 0
    while at < size:
        newline = find_next(text, at, size, _NEWLINE)
        stop = newline - (newline > at and load_u8(text, newline - 1) == _RETURN)
        if stop > at and load_u8(text, at) != _HASH:
            contig_end = find_next(text, at, stop, _TAB)
            if not at < contig_end < stop:
                break
            start, end_at = _position(text, contig_end + 1)
            if start < 0:
                break
            end, barcode = _position(text, end_at)
            barcode_end = find_next(text, barcode, stop, _TAB)
            if not (0 <= end < MAX_POSITION and start <= end and barcode < barcode_end):
                break
            contig = load_i64(text, at) << 8 * (at + 8 - contig_end) if contig_end - at <= 8 else 0
            is_same, last_contig = contig == last_contig != 0, contig
            lines[count, CONTIG], lines[count, CONTIG + 1] = at, 0 if is_same else contig_end
            lines[count, START], lines[count, END] = start, end
            lines[count, BARCODE], lines[count, BARCODE + 1] = barcode, barcode_end
            count += 1
        at = newline + 1
    return count, at
