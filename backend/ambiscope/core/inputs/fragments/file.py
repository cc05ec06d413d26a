"""A fragments file as chunks of parsed lines. Threads can share one that bgzip wrote."""

import codecs
import re
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from itertools import pairwise
from pathlib import Path

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I32, U8
from ambiscope.base.errors import InputError
from ambiscope.base.user_files.streams import GZIP_MAGIC, damaged, open_bytes, require_file
from ambiscope.core.inputs.bam_bytes import PADDING
from ambiscope.core.inputs.bgzf import MAX_BLOCK, BgzfReader, DamagedError, read_block, seek_block
from ambiscope.core.inputs.fragments.lines import N_COLUMNS, SHORTEST_LINE, split_lines
from ambiscope.core.inputs.vcf.text import ReadInto, is_whole_bgzf

# Offsets in the file. A span has the lines whose preceding newline lies in it.
Span = tuple[int, int]

MAX_LINE = 1 << 16
_CHUNK = 1 << 19
# A byte order mark, and a line that names the columns.
_HEADING = re.compile(b"(%s)?([^\\d\\n\\t]+(\\t[^\\d\\n\\t]+){3,}\\n)?" % codecs.BOM_UTF8)


def not_fragments(path: Path, cause: str) -> InputError:
    remedy = "Give the file as the pipeline wrote it, such as Cell Ranger's atac_fragments.tsv.gz."
    return InputError("not_fragments", path, cause, remedy)


class FragmentsFile:
    def __init__(self, path: Path) -> None:
        require_file(path)
        self.path, self.size = path, path.stat().st_size
        self.is_blocked = is_whole_bgzf(path)
        with path.open("rb") as file:
            if self.size and file.read(len(GZIP_MAGIC)) != GZIP_MAGIC:
                file.seek(self.size - 1)
                if file.read() != b"\n":
                    raise damaged(path, "it does not end with a whole line")

    def spans(self, size: int) -> list[Span]:
        """The whole file in spans of about this size, if it can be split."""
        edges = {*map(self._block_at, range(0, self.size, size)), self.size}
        return list(pairwise(sorted(edges)))

    def windows(self, count: int, size: int) -> list[Span]:
        """Short spans from across the file, if it can be split."""
        step = max(self.size // count, 2 * size)
        starts = range(0, self.size, step)
        return [(self._block_at(start), self._block_at(start + size)) for start in starts]

    def _block_at(self, offset: int) -> int:
        if not self.is_blocked:
            return self.size if offset else 0
        with self._blocks(), self.path.open("rb") as file:
            return file.tell() if seek_block(file, offset) else self.size

    def chunks(self, span: Span) -> Generator[tuple[U8, I32, int]]:
        """Text, its lines, and the bytes of the file used so far. The arrays are used again."""
        buffer = bytearray(MAX_LINE + _CHUNK + MAX_BLOCK + PADDING)
        text = np.frombuffer(buffer, np.uint8)
        lines = np.empty((len(text) // SHORTEST_LINE, N_COLUMNS), np.int32)
        kept, begun = 0, False
        with self._source(span) as (readinto, finish_line, tell):
            while size := readinto(text[kept : kept + _CHUNK]):
                size += kept
                whole = buffer.rfind(b"\n", 0, size) + 1
                self._check_line(size - whole)
                if whole:
                    first = 0 if begun else self._first_line(buffer, span)
                    yield *self._split(text[first:], whole - first, lines), tell()
                    text[: size - whole], begun = text[whole:size], True
                kept = size - whole
            rest = finish_line() + b"\n"
            buffer[kept : kept + len(rest)] = rest
            first = 0 if begun else self._first_line(buffer, span)
            yield *self._split(text[first:], kept + len(rest) - first, lines), span[1] - span[0]

    @staticmethod
    def _first_line(buffer: bytearray, span: Span) -> int:
        heading = None if span[0] else _HEADING.match(buffer)
        return heading.end() if heading else buffer.index(b"\n") + 1

    def _check_line(self, length: int) -> None:
        remedy = "Give a fragments file, which is text."
        limits.within(length, MAX_LINE, "bytes in a line", self.path, remedy)

    def _split(self, text: U8, size: int, lines: I32) -> tuple[U8, I32]:
        count, stop = split_lines(text, size, lines)
        if stop < size:
            line = text[stop:size][:80].tobytes().partition(b"\n")[0].decode(errors="replace")
            cause = "A line is not a contig, a start, an end and a barcode with tabs between them"
            raise not_fragments(self.path, f"{cause}: {line!r}.")
        return text, lines[:count]

    @contextmanager
    def _source(
        self, span: Span
    ) -> Iterator[tuple[ReadInto, Callable[[], bytes], Callable[[], int]]]:
        """Functions that read the span, give the rest of its last line, and tell the place."""
        with self.path.open("rb") as file:

            def finish_line() -> bytes:
                rest = b""
                while b"\n" not in rest and (block := read_block(file)) is not None:
                    self._check_line(len(rest))
                    rest += block
                return rest.partition(b"\n")[0]

            if self.is_blocked:
                file.seek(span[0])
                with self._blocks():
                    reader = BgzfReader(file, span[1] - span[0])
                    yield reader.readinto, finish_line, lambda: file.tell() - span[0]
            else:
                with open_bytes(self.path) as stream:
                    raw = getattr(stream, "fileobj", stream)
                    yield lambda out: stream.readinto(out.data), bytes, raw.tell  # type: ignore[attr-defined]

    @contextmanager
    def _blocks(self) -> Iterator[None]:
        try:
            yield
        except DamagedError:
            raise damaged(self.path, "it cannot be decompressed") from None
