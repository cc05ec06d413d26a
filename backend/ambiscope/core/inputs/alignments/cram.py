"""CRAM 3 files. Their containers decode on their own, so any run of them is a span."""

import struct
import zlib
from bisect import bisect_left
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import IO

from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.core.inputs.alignments.file import MAX_HEADER, Span
from ambiscope.core.inputs.alignments.htslib import DecodedFile, read_spans
from ambiscope.core.inputs.alignments.reference import indexed_reference
from ambiscope.core.inputs.bgzf import DamagedError

MAGIC = b"CRAM"
_DEFINITION = 26  # bytes: the magic, the version and a name
_END_MARKER = bytes.fromhex(
    "0f000000ffffffff0fe0454f4600000000010005bdd94f0001000606010001000100ee63014b"
)
_RAW, _GZIP = 0, 1
# htslib's bits for the fields to decode. Names may hold barcodes; bases need the reference.
_WITHOUT_BASES, _BASES = 0x9FF, 0x600


class CramFile(DecodedFile):
    format = "CRAM"

    def __init__(self, path: Path, reference: Path | None, bases: bool = True) -> None:
        super().__init__(path)
        self._reference = reference
        self.has_bases = bases
        with path.open("rb") as file:
            self._definition = file.read(_DEFINITION)
            if self._definition[4:5] not in (b"\3", b""):
                raise InputError(
                    "cram_version",
                    path,
                    f"It is CRAM version {self._definition[4]}, and only version 3 is read.",
                    f"Convert it with {command('samtools view -b')}.",
                )
            if not self.ends_with(_END_MARKER):
                raise self.truncated()
            try:
                start = _container_end(file)
                text = self._header_block(file)
            except (DamagedError, zlib.error):
                raise self.damaged() from None
        length = int.from_bytes(text[:4], "little")
        self.header = self._parse_header(text[4 : 4 + length].decode(errors="replace"))
        self.whole = (start << 16, self.size - len(_END_MARKER) << 16)
        self._containers = [start]
        self._indexed = indexed_reference(reference) if reference and bases else None

    def _header_block(self, file: IO[bytes]) -> bytes:
        method = int.from_bytes(file.read(2)[:1])
        _, size, raw_size = (_number(file) for _ in range(3))
        if max(size, raw_size) > MAX_HEADER:
            raise self.header_too_large()
        if method not in (_RAW, _GZIP):
            raise DamagedError
        data = file.read(size)
        return data if method == _RAW else zlib.decompressobj(31).decompress(data, MAX_HEADER)

    def place_after(self, offset: int) -> int:
        offset = min(offset, self.whole[1] >> 16)
        containers = self._containers.copy()  # other threads may be walking too
        with self.path.open("rb", buffering=512) as file:
            while containers[-1] < offset:
                file.seek(containers[-1])
                try:
                    containers.append(_container_end(file))
                except DamagedError:
                    raise self.damaged() from None
        self._containers = containers
        return min(containers[bisect_left(containers, offset)] << 16, self.whole[1])

    def windows(self, count: int, size: int) -> list[Span]:
        """Fewer and wider, since none is less than a container of some 10,000 reads."""
        fewer = (count + 3) // 4
        return super().windows(fewer, size * count // fewer)

    def _bytes(self, spans: Sequence[Span]) -> Iterator[bytes]:
        text = self._plain_header()
        text = struct.pack("<i", len(text)) + text
        block = _checked(bytes([_RAW, 0, 0]) + 2 * _itf8(len(text)) + text)
        # Six zeros for a container without reads, then one block and one landmark.
        yield self._definition + _checked(struct.pack("<i6x3B", len(block), 1, 1, 0)) + block
        yield from read_spans(self, spans)
        yield _END_MARKER

    def _options(self) -> list[str]:
        fields = _WITHOUT_BASES | _BASES * self.has_bases
        options = [f"--input-fmt-option={o}" for o in ("decode_md=0", f"required_fields={fields}")]
        return [*options, "-T", str(self._indexed.path)] if self._indexed else options

    def _failure(self) -> InputError:
        if not self.has_bases:
            return self.damaged()
        if self._reference is None:
            return InputError(
                "cram_needs_reference",
                self.path,
                "This CRAM file cannot be read without its reference, or it is damaged.",
                "Give the genome (FASTA) that it was written with as the reference.",
            )
        return InputError(
            "cram_wrong_reference",
            self.path,
            f"This CRAM file does not fit {self._reference.name}, or it is damaged.",
            "Give the very genome that it was written with, or copy the file again.",
        )


def _number(file: IO[bytes], longest: int = 4) -> int:
    """An ITF-8 number, or with `longest` 8 an LTF-8: its leading ones count the bytes after."""
    first = file.read(1)
    if not first:
        raise DamagedError
    extra = min(8 - (first[0] ^ 0xFF).bit_length(), longest)
    value = int.from_bytes(first + file.read(extra), "big")
    if extra == longest == 4:
        return (value >> 8 & 0xFFFFFFF) << 4 | value & 0xF
    return value & (1 << 7 * (extra + 1)) - 1 if extra < 8 else value & (1 << 64) - 1


def _itf8(value: int) -> bytes:
    """A number below 2**28 in its shortest form, which htslib counts on in a header."""
    extra = (value.bit_length() - 1) // 7
    return ((0xFF00 >> extra & 0xFF) << 8 * extra | value).to_bytes(extra + 1, "big")


def _checked(data: bytes) -> bytes:
    return data + struct.pack("<I", zlib.crc32(data))


def _container_end(file: IO[bytes]) -> int:
    """Read past a container's header. Gives the offset of the next container."""
    start = file.tell()
    size = int.from_bytes(file.read(4), "little")
    for longest in (4, 4, 4, 4, 8, 8, 4):
        _number(file, longest)
    landmarks = _number(file)
    if landmarks > 1 << 16:
        raise DamagedError
    for _ in range(landmarks):
        _number(file)
    length = file.tell() - start
    file.seek(start)
    header = file.read(length + 4)
    if header != _checked(header[:length]):
        raise DamagedError
    return file.tell() + size
