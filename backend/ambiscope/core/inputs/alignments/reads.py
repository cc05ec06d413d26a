"""A thousand reads from across a file, as Python objects. Counting never comes this way."""

import struct
from contextlib import closing
from typing import NamedTuple

import numpy as np

from ambiscope.core.inputs.alignments.bam_records import MAX_RECORD, NAME, PAIRED, UNMAPPED
from ambiscope.core.inputs.alignments.file import AlignmentFile
from ambiscope.core.inputs.bgzf import MAX_BLOCK, DamagedError

_SAMPLE = 1000
_WINDOWS = 16
_WINDOW = 1 << 14  # bytes of the file
_FIELDS = struct.Struct("<iiiBxxxHHi")  # from the record's size to its number of bases
_NUMBERS = {
    kind: struct.Struct(f"<{code}") for kind, code in zip(b"cCsSiIfd", "bBhHiIfd", strict=True)
}
_SKIP = 3  # the CIGAR operation N


class Read(NamedTuple):
    name: bytes
    contig: int
    paired: bool
    spliced: bool
    has_bases: bool
    tags: dict[str, bytes | int]  # text and integers; other values are empty


def sample_reads(file: AlignmentFile, head_only: bool) -> list[Read]:
    """Aligned reads. Their order and their lengths are checked on the way."""
    spans = file.windows(1, _WINDOWS * _WINDOW) if head_only else file.windows(_WINDOWS, _WINDOW)
    data, buffer = bytearray(), np.empty(4 * MAX_BLOCK, np.uint8)
    try:
        with closing(file.sources(spans)) as sources:
            for source in sources:
                while len(data) < 8 * MAX_RECORD and (size := source(buffer)):
                    data += buffer[:size].data
                if len(data) >= 8 * MAX_RECORD:
                    break
        starts = _aligned_records(file, data)
        return [_read(data, at) for at in starts[:: len(starts) // _SAMPLE + 1]]
    except (DamagedError, struct.error, KeyError, ValueError, IndexError):
        raise file.damaged() from None


def _aligned_records(file: AlignmentFile, data: bytearray) -> list[int]:
    starts = []
    at, last = 0, (0, -1)
    while at + NAME <= len(data):
        size, contig, position, _, _, flag, _ = _FIELDS.unpack_from(data, at)
        if size > MAX_RECORD:
            raise file.record_too_large()
        if size < NAME - 4 or not -1 <= contig < len(file.header.contigs):
            raise DamagedError
        if at + 4 + size > len(data):
            break
        if not flag & UNMAPPED and contig >= 0 and position >= 0:
            if (contig, position) < last:
                raise file.unsorted()
            last = contig, position
            starts.append(at)
        at += 4 + size
    return starts


def _read(data: bytearray, start: int) -> Read:
    size, contig, _, name_length, n_cigar, flag, n_bases = _FIELDS.unpack_from(data, start)
    record = bytes(data[start : start + 4 + size])
    cigar = struct.unpack_from(f"<{n_cigar}I", record, NAME + name_length)
    at = NAME + name_length + 4 * n_cigar + (n_bases + 1) // 2 + n_bases
    if n_bases < 0 or at > len(record):
        raise DamagedError
    tags: dict[str, bytes | int] = {}
    while at < len(record):
        tag, kind = record[at : at + 2].decode("latin-1"), record[at + 2]
        at += 3
        if kind in b"ZHA":
            end = at + 1 if kind in b"A" else record.index(0, at)
            tags[tag] = record[at:end]
            at = end + (kind in b"ZH")
        elif kind in b"B":
            tags[tag] = b""
            at += 5 + _NUMBERS[record[at]].size * _NUMBERS[ord("I")].unpack_from(record, at + 1)[0]
        else:
            tags[tag] = b"" if kind in b"fd" else _NUMBERS[kind].unpack_from(record, at)[0]
            at += _NUMBERS[kind].size
    name, spliced = record[NAME : NAME + name_length - 1], any(op & 15 == _SKIP for op in cigar)
    return Read(name, contig, bool(flag & PAIRED), spliced, n_bases > 0, tags)
