"""Barcodes that are written into the reads' names, and not into tags."""

import re
from collections.abc import Sequence

from ambiscope.base.arrays import U8
from ambiscope.core.inputs.alignments.bam_records import NAME, NAME_LENGTH
from ambiscope.core.inputs.bam_bytes import load_u8
from ambiscope.core.jit import inline

READ_NAMES = "the read names"  # stands where a tag's name would
# BARCODE:name, as sci-ATAC, SnapATAC and sinto write it; name_BARCODE_UMI, as UMI-tools does.
PLAIN, BARCODE_FIRST, BARCODE_AND_UMI_LAST = range(3)
_BARCODE_OF = {
    BARCODE_FIRST: re.compile(rb"^([ACGTN]{8,}(?:[-+_][ACGTN\d]+)*):"),
    BARCODE_AND_UMI_LAST: re.compile(rb"_([ACGTN]{6,})_[ACGTN]{4,}$"),
}
_MOST = 0.9
_COLON, _UNDERSCORE = b":_"


def naming_of(names: Sequence[bytes]) -> tuple[int, set[bytes]]:
    """How most of these reads are named, and the barcodes that their names hold."""
    for naming, pattern in _BARCODE_OF.items():
        barcodes = [match[1] for name in names if (match := pattern.search(name))]
        if len(barcodes) > _MOST * len(names):
            return naming, set(barcodes)
    return PLAIN, set()


@inline
def _after_underscore(data: U8, start: int, end: int) -> int:
    while end > start and load_u8(data, end - 1) != _UNDERSCORE:
        end -= 1
    return end


@inline
def labels_in_name(data: U8, record: int, naming: int) -> tuple[int, int, int, int]:
    """Where a record's name has its barcode, and its UMI. What it lacks has no length."""
    start = record + NAME
    end = start + load_u8(data, record + NAME_LENGTH) - 1
    if naming == BARCODE_FIRST:
        colon = start
        while colon < end and load_u8(data, colon) != _COLON:
            colon += 1
        return start, colon if colon < end else start, 0, 0
    umi = _after_underscore(data, start, end)
    barcode = _after_underscore(data, start, umi - 1)
    return barcode, umi - 1 if barcode > start else barcode, umi, end
