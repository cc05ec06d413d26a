"""What BAM, CRAM and SAM files have in common: a header, and records that can be read in spans."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from pathlib import Path

import numpy as np

from ambiscope.base.arrays import U8
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.core.inputs.alignments.bam_records import MAX_RECORD

MAX_HEADER = 128 << 20
MAX_CONTIGS = 1_000_000

# A place is a file offset shifted by 16 bits, plus an offset inside the block that starts there.
# A span runs from the place of one record to that of another, or to the end of the file.
Span = tuple[int, int]
# Puts BAM records into an array with room for a BGZF block. Gives their size, 0 at its end.
Source = Callable[[U8], int]


@dataclass(frozen=True)
class Header:
    text: str
    contigs: tuple[str, ...]
    lengths: tuple[int, ...]


class AlignmentFile(ABC):
    """Opening reads the header, and checks that the file has its end."""

    format: str
    header: Header
    whole: Span
    has_bases = True  # false where they are deliberately left undecoded

    def __init__(self, path: Path) -> None:
        self.path = path
        self.size = path.stat().st_size
        self.bytes_read = 0  # by all sources, for progress

    @abstractmethod
    def place_after(self, offset: int) -> int:
        """The place of a record at `offset` or soon after it, else the end of the file."""

    @abstractmethod
    def sources(self, spans: Sequence[Span]) -> Generator[Source]:
        """The spans' records as BAM bytes. Each source is read to its end before the next."""

    def split(self, span: Span, shares: Sequence[float]) -> list[Span]:
        """Spans that hold each of a span's records once, cut near the given shares of it."""
        cuts = {self.place_after(self._offset(span, share)) for share in shares}
        return list(pairwise([span[0], *sorted(cut for cut in cuts if cut < span[1]), span[1]]))

    def windows(self, count: int, size: int) -> list[Span]:
        """Spans of about `size` bytes, from the first record on and evenly across the file."""
        spans = []
        stop = self.whole[0]
        for window in range(count):
            offset = self._offset(self.whole, window / count)
            start = max(stop, self.place_after(offset)) if window else stop
            if start < self.whole[1]:
                stop = self.place_after((start >> 16) + size)
                spans.append((start, stop))
        return spans

    def is_covered_by(self, spans: Sequence[Span]) -> bool:
        """Whether ascending spans hold every record once."""
        starts, stops = [span[0] for span in spans], [span[1] for span in spans]
        return [*starts, self.whole[1]] == [self.whole[0], *stops]

    def size_of(self, span: Span) -> int:
        """How many bytes of the file a span takes."""
        return (span[1] >> 16) - (span[0] >> 16)

    def _offset(self, span: Span, share: float) -> int:
        return (span[0] >> 16) + 1 + int(share * self.size_of(span))

    def damaged(self) -> InputError:
        return InputError(
            "damaged_alignments",
            self.path,
            f"Part of this {self.format} file is damaged.",
            "Copy or download it again, and compare its checksum with the original's.",
        )

    def truncated(self) -> InputError:
        return InputError(
            "truncated_alignments",
            self.path,
            f"This {self.format} file is cut short: its end is missing.",
            "Copy or download it again, or let the program that writes it finish.",
        )

    def unsorted(self, cause: str = "Its reads are not in the order of the genome.") -> InputError:
        return InputError(
            "unsorted_alignments",
            self.path,
            cause,
            f"Sort it by coordinate with {command('samtools sort')}.",
        )

    def header_too_large(self) -> InputError:
        return InputError(
            "header_too_large",
            self.path,
            f"Its header is over {MAX_HEADER >> 20} MB or names over {MAX_CONTIGS:,} contigs.",
            "Give reads that are aligned to a genome; "
            f"shorten a header with {command('samtools reheader')}.",
        )

    def record_too_large(self) -> InputError:
        return InputError(
            "record_too_large",
            self.path,
            f"One of its records is over {MAX_RECORD >> 20} MB, or the file is damaged.",
            "Give aligned reads, not assembled contigs, or copy the file again.",
        )

    def bad_barcodes(self) -> InputError:
        return InputError(
            "bad_barcodes",
            self.path,
            "A barcode in it is not printable ASCII, as the SAM format requires.",
            "Check which tag holds the barcode, or copy the file again.",
        )

    def ends_with(self, marker: bytes) -> bool:
        with self.path.open("rb") as file:
            file.seek(max(self.size - len(marker), 0))
            return file.read() == marker


def source_of(data: bytes) -> Source:
    """A source that gives a few bytes once."""
    pending = [np.frombuffer(data, np.uint8)]

    def readinto(out: U8) -> int:
        if not pending:
            return 0
        out[: len(data)] = pending.pop()
        return len(data)

    return readinto
