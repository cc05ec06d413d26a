"""A VCF's records, a chunk at a time, as arrays."""

from collections import deque
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import I64, U8
from ambiscope.base.errors import InputError
from ambiscope.base.mentions import command
from ambiscope.base.user_files.vcf_header import VcfHeader, donors_in
from ambiscope.core.inputs.vcf import record_kernel as column
from ambiscope.core.inputs.vcf.text import read_lines

Result = TypeVar("Result")

# Inflating is serial, and cannot feed more threads than this.
_MOST_THREADS = 4
_SHOWN_BYTES = 40


@dataclass(frozen=True)
class Records:
    path: Path
    text: U8
    starts: I64  # per line
    table: I64  # [column of record_kernel, line]

    def line(self, line: int) -> bytes:
        return self.text[self.starts[line] : self.table[column.STOP_AT, line]].tobytes()

    def contigs(self, lines: I64) -> tuple[list[str], I64]:
        """The contigs of these lines, in order of appearance, and each line's index into them."""
        hashes = self.table[column.CONTIG_HASH][lines]
        heads = np.flatnonzero(np.diff(hashes, prepend=hashes[:1] + 1))
        _, first, of_head = np.unique(hashes[heads], return_index=True, return_inverse=True)
        order = np.argsort(first)
        names = [self.line(line).partition(b"\t")[0] for line in lines[heads[first[order]]]]
        index = np.repeat(np.argsort(order)[of_head], np.diff(heads, append=len(lines)))
        return [name.decode("utf-8", "replace") for name in names], index

    def broken(self, line: int, why: str) -> InputError:
        start = b" ".join(self.line(line).split(None, 2)[:2])[:_SHOWN_BYTES]
        return InputError(
            "vcf_malformed",
            self.path,
            f"The record that begins {start.decode('ascii', 'replace')!r} {why}.",
            "If the file was cut short, copy it again; "
            f"{command('bcftools view')} shows other faults.",
        )


def _scan(path: Path, header: VcfHeader, text: U8, ends: I64) -> Records:
    starts = np.concatenate([[0], ends[:-1] + 1])
    table = np.empty((column.COLUMNS, len(ends)), np.int64)
    column.scan_records(text, starts, ends, table)
    records = Records(path, text, starts, table)
    kinds = table[column.KIND]
    if (kinds == column.MALFORMED).any():
        first = int(np.argmax(kinds == column.MALFORMED))
        raise records.broken(first, "lacks a position or some of the eight tab-separated columns")
    if header.is_bcf:
        return records
    for line in np.flatnonzero(kinds == column.COLUMN_NAMES).tolist():
        if donors_in(records.line(line).decode("utf-8", "replace")) != header.donors:
            raise InputError(
                "vcf_joined",
                path,
                "It holds several VCFs with different samples, one after the other.",
                "Give them as separate files.",
            )
    # A file that is cut short ends in a line of its own chunk, with too few samples.
    last = len(ends) - 1
    samples = records.line(last).count(b"\t") - 8
    if header.donors and kinds[last] >= column.NO_POSITION and samples != len(header.donors):
        raise records.broken(last, "does not have a column for each sample")
    return records


def map_records(
    work: Callable[[Records], Result],
    path: Path,
    header: VcfHeader,
    with_samples: bool,
    threads: int,
) -> Iterator[Result]:
    """`work` on each chunk of records, on threads; the results come in the file's order."""

    def scan_and_work(text: U8, ends: I64) -> Result:
        return work(_scan(path, header, text, ends))

    threads = min(threads, _MOST_THREADS)
    pending: deque[Future[Result]] = deque()
    lines = size = 0
    with (
        ThreadPoolExecutor(threads) as pool,
        closing(read_lines(path, header.is_bcf, with_samples)) as chunks,
    ):
        for text, ends in chunks:
            lines, size = lines + len(ends), size + len(text)
            limits.within(lines, limits.VCF_RECORDS, "lines", path, "Keep the common SNPs only.")
            limits.within(size, limits.VCF_BYTES, "bytes of text", path, "Keep fewer samples.")
            pending.append(pool.submit(scan_and_work, text, ends))
            if len(pending) >= threads + (threads > 1):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
