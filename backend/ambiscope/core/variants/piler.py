"""Drives the pileup over one span of a file, on one thread."""

from contextlib import closing
from dataclasses import dataclass
from functools import partial
from threading import Event

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import U8, Array
from ambiscope.base.mentions import option
from ambiscope.core.counting.alignments import FileSetup
from ambiscope.core.counting.rows import ROW, VOTE
from ambiscope.core.counting.scan_state import NO_FEATURES
from ambiscope.core.counting.scanner import Scanner
from ambiscope.core.counting.tally import new_batch
from ambiscope.core.counting.tracks import LAST_PLACE
from ambiscope.core.counting.work import Work
from ambiscope.core.inputs.alignments.file import AlignmentFile, Source, Span
from ambiscope.core.inputs.bgzf import DamagedError
from ambiscope.core.variants.pileup import (
    CANDIDATE,
    PAGES,
    PILE_STATE,
    WINDOW,
    close_pages,
    pile_reads,
)


@dataclass(frozen=True)
class BiallelicPlaces:
    """The places with two alleles, up to the furthest base of a span's reads.

    They count the reads after the span too, but not those before it. So they are exact from the
    reach of the earlier spans on.
    """

    rows: Array  # CANDIDATE, by place
    reach: int


def require_few(n_candidates: int, file: AlignmentFile) -> None:
    remedy = f"Raise {option('min_base_quality')}, or give the SNPs as {option('vcf')}."
    limits.within(n_candidates, limits.FOUND_SNPS, "places with two alleles", file.path, remedy)


class Piler(Scanner):
    def __init__(self, work: Work, index: int, setup: FileSetup, stop: Event) -> None:
        super().__init__(work, index, setup, stop)
        self._state["features"] = NO_FEATURES
        self._rows = np.empty(1, ROW)
        ring, candidates = new_batch(4 * WINDOW, np.int64), new_batch(2 * WINDOW, CANDIDATE)
        self._pile = np.zeros(1, PILE_STATE), ring, np.zeros(PAGES, np.uint8), candidates
        self._own = self._pile[0][0]
        self._batches: list[Array] = []

    def candidates(self, span: Span) -> BiallelicPlaces:
        """A piler does one span."""
        self.scan([span])
        reach = int(self._own["reach"])

        def up_to_reach(source: Source, out: U8) -> int:
            return source(out) if self._own["place"] < reach else 0

        try:
            with closing(self._file.sources([(span[1], self._file.whole[1])])) as sources:
                while span[1] < self._file.whole[1] and self._own["place"] < reach:
                    if (source := next(sources, None)) is None:
                        break
                    self._read(partial(up_to_reach, source))
        except DamagedError:
            raise self._file.damaged() from None
        self._flush()
        close_pages(self._pile, LAST_PLACE)
        self._flush()
        rows = np.concatenate(self._batches)
        return BiallelicPlaces(rows[rows["place"] < reach], reach)

    def _scan_buffer(self) -> int:
        return pile_reads(*self._kernel_arguments(), self._pile)

    def _flush(self, at_end: bool = False) -> None:
        """Take the candidates that have been noted, and make room for the next read."""
        self._batches.append(self._pile[3][: self._own["n_candidates"]].copy())
        self._own["n_candidates"] = 0
        require_few(sum(map(len, self._batches)), self._file)
        if self._state["n_bases"] > len(self._votes):
            self._votes = new_batch(2 * self._state["n_bases"], VOTE)
