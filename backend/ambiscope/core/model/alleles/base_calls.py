"""The base calls that the model uses, packed by droplet and, for learning genotypes, by site."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import I32, I64, U32, Array, Bool, starts_of
from ambiscope.base.counts import OTHER, OUTSIDE, Molecules
from ambiscope.base.settings import Reads
from ambiscope.core.jit import kernel
from ambiscope.core.model.params import MOST_SITES
from ambiscope.core.threads import map_rows

PHREDS = 256
# `history` is HISTORY n + a: the row has shown this site n times before, a times as ALT.
HISTORY = 16
# A call's flags: it is the last of its molecule; another site stands for its linkage block.
ENDS_MOLECULE, REDUNDANT = 1, 2
_BASE = [("allele", "u1"), ("quality", "u1"), ("history", "u1")]
_BY_DROPLET = np.dtype([("site", "i4"), *_BASE, ("flags", "u1")], align=True)
_BY_SITE = np.dtype([("row", "i4"), ("index", "u4"), *_BASE], align=True)

Chosen = Sequence[tuple[Molecules, Reads]]  # each modality's molecules, and which of them to use


@dataclass(frozen=True)
class BaseCalls:
    """Row `droplet * n_modalities + modality` holds that droplet's REF and ALT calls."""

    n_sites: int
    start: I64
    calls: Array
    n_molecules: I32  # [droplet, modality]
    qualities: I64  # [modality, Phred, allele]: all calls, OTHER too

    @property
    def n_modalities(self) -> int:
        return int(self.n_molecules.shape[1])

    @cached_property
    def by_site(self) -> tuple[I64, Array]:
        """Each site's start, and its calls in the order of their rows."""
        coverage = np.zeros(self.n_sites, np.int64)
        for block in spill.blocks(len(self.calls)):
            np.add.at(coverage, self.calls["site"][block], 1)
        start, ordered = starts_of(coverage), np.empty(len(self.calls), _BY_SITE)
        next_free = start[:-1].copy()
        for rows, _, _ in spill.row_blocks(self.start):
            _order_by_site(self.start, rows.start, rows.stop, self.calls, next_free, ordered)
        return start, spill.spilled(ordered)

    def tally(self, sites: I64, donor: I32, n_donors: int) -> I32:
        """[donor, site, REF | ALT] of their droplets. One more donor has those of donor -1."""
        calls = np.zeros((n_donors + 1, len(sites), 2), np.int32)
        _tally(*self.by_site, sites, donor.repeat(self.n_modalities), calls)
        spill.release()
        return calls

    def coverage(self, sites: I64, donor: I32, n_donors: int) -> I32:
        """[donor, site] as in `tally`, but of all their calls."""
        calls = np.zeros((n_donors + 1, len(sites)), np.int32)
        _cover(*self.by_site, sites, donor.repeat(self.n_modalities), calls)
        spill.release()
        return calls

    @cached_property
    def by_allele(self) -> Array:
        """The calls, with the site of an ALT one raised by `n_sites`."""

        def raised(old: Array) -> Array:
            calls = old.view(np.uint64).copy().view(_BY_DROPLET)
            calls["site"] += calls["allele"] * np.int32(self.n_sites)
            return calls

        return spill.converted(self.calls, raised)

    @cached_property
    def best_sites(self) -> I64:
        coverage = np.diff(self.by_site[0])
        return np.argsort(-coverage, kind="stable")[: min(MOST_SITES, np.count_nonzero(coverage))]

    def places_of(self, some: "BaseCalls", modality: int = 0) -> U32:
        """For each of `some` calls, the index of one here of its droplet, modality and site."""
        own = np.arange(len(some.start) - 1) * (self.n_modalities // some.n_modalities) + modality
        places, last = np.empty(len(some.calls), np.uint32), np.zeros(self.n_sites, np.uint32)
        for rows, starts, items in spill.row_blocks(some.start):
            theirs = starts, some.calls[items], places[items]
            _find_places(self.start, self.calls, own[rows], last, *theirs)
        return places

    def add_history(self, block: I32, alt_first: Bool, threads: int) -> None:
        """Fill in `history` and REDUNDANT. `block` is the first site of each site's block."""

        def work(first: int, last: int) -> None:
            seen = np.zeros((self.n_sites, 5), np.int32)
            _add_history(self.start[first : last + 1], self.calls, block, alt_first, seen)

        map_rows(work, self.start, threads)


def count_calls(chosen: Chosen, barcodes: I64) -> I64:
    """[barcode, modality]: no fewer than `collect` will find."""
    n_calls = np.empty((len(barcodes), len(chosen)), np.int64)
    for modality, (m, _) in enumerate(chosen):
        each = np.zeros(len(m.start) - 1, np.int64)
        for rows, starts, items in spill.row_blocks(m.start):
            each[rows] = np.diff(m.call_start[items.start + starts])
        n_calls[:, modality] = each[barcodes]
    return n_calls


def collect(chosen: Chosen, barcodes: I64, used: Bool, threads: int) -> BaseCalls:
    """The calls of the given barcodes at the `used` sites, which are numbered anew."""
    n_calls, number = count_calls(chosen, barcodes), np.cumsum(used, dtype=np.int32) * used - 1
    room, n_molecules = starts_of(n_calls.ravel()), np.zeros(n_calls.shape, np.int32)
    no_qualities = np.zeros((len(chosen), PHREDS, 3), np.int64)
    calls = np.empty(room[-1], _BY_DROPLET)
    order = np.argsort(barcodes)  # as the molecules lie, so that few of them are in memory at once

    def work(first: int, last: int) -> I64:
        qualities = no_qualities.copy()
        for modality, (m, reads) in enumerate(chosen):
            molecules = m.start, m.feature, m.call_start, m.site, m.allele, m.quality
            wanted = reads != "inter", reads != "intra", number, barcodes, order[first:last]
            _pack(molecules, wanted, modality, room, (calls, n_calls, n_molecules, qualities))
        return qualities

    qualities = sum(map_rows(work, starts_of(n_calls.sum(axis=1)[order]), threads), no_qualities)
    packed = spill.spilled(calls[: _close_gaps(room, n_calls.ravel(), calls)])
    return BaseCalls(int(used.sum()), starts_of(n_calls.ravel()), packed, n_molecules, qualities)


@kernel
def _pack(molecules: Any, wanted: Any, modality: int, start: I64, out: Any) -> None:
    molecule_start, feature, call_start, site, allele, quality = molecules
    inside, outside, number, barcodes, droplets = wanted
    calls, n_calls, n_molecules, qualities = out
    for droplet in droplets:
        barcode = barcodes[droplet]
        first = end = start[droplet * n_calls.shape[1] + modality]
        for molecule in range(molecule_start[barcode], molecule_start[barcode + 1]):
            if not (outside if feature[molecule] == OUTSIDE else inside):
                continue
            before = end
            for source in range(call_start[molecule], call_start[molecule + 1]):
                used = number[site[source]]
                if used >= 0:
                    qualities[modality, quality[source], allele[source]] += 1
                if used >= 0 and allele[source] != OTHER:
                    call = calls[end]
                    call.site, call.allele, call.quality = used, allele[source], quality[source]
                    call.history = call.flags = 0
                    end += 1
            if end > before:
                calls[end - 1].flags = ENDS_MOLECULE
                n_molecules[droplet, modality] += 1
        n_calls[droplet, modality] = end - first


@kernel
def _add_history(start: I64, all_calls: Array, block: I32, alt_first: Bool, seen: I32) -> None:
    """`seen` is [site, REF and ALT in all | REF and ALT so far | 1 + the block's best site]."""
    for row in range(len(start) - 1):
        calls = all_calls[start[row] : start[row + 1]]
        for call in calls:
            site = call.site
            seen[site, call.allele] += 1
            best = max(seen[block[site], 4] - 1, block[site])
            if (seen[site, 0] + seen[site, 1], best) >= (seen[best, 0] + seen[best, 1], site):
                seen[block[site], 4] = 1 + site
        for call in calls:
            site, allele = call.site, call.allele
            if seen[block[site], 4] != 1 + site:
                call.flags |= REDUNDANT
            if seen[site, 0] + seen[site, 1] == 1:
                continue
            # The two alleles' calls are dealt out evenly, whatever order the file had them in.
            same, of_same = seen[site, 2 + allele], seen[site, allele]
            seen[site, 2 + allele] += 1
            place = (2 * same + 1) * seen[site, 1 - allele] + of_same - (alt_first[site] == allele)
            other = place // (2 * of_same)
            n, alt = same + other, same if allele else other
            if n >= HISTORY:
                half_up = alt_first[site] - 0.5
                n, alt = HISTORY - 1, int(((HISTORY - 1) * alt + 1e-3 * half_up) / n + 0.5)
            call.history = HISTORY * n + alt
        for call in calls:
            seen[call.site, 0] = seen[call.site, 1] = seen[call.site, 2] = seen[call.site, 3] = 0
            seen[block[call.site], 4] = 0


@kernel
def _close_gaps(start: I64, lengths: I64, calls: Array) -> int:
    end = 0
    for row in range(len(lengths)):
        for index in range(start[row], start[row] + lengths[row]):
            calls[end] = calls[index]
            end += 1
    return end


@kernel
def _order_by_site(
    start: I64, first: int, last: int, calls: Array, next_free: I64, ordered: Array
) -> None:
    for row in range(first, last):
        for index in range(start[row], start[row + 1]):
            call = calls[index]
            entry = ordered[next_free[call.site]]
            next_free[call.site] += 1
            entry.row, entry.index = row, index
            entry.allele, entry.quality, entry.history = call.allele, call.quality, call.history


@kernel
def _find_places(
    start: I64, calls: Array, rows: I64, last: U32, their_start: I64, theirs: Array, places: U32
) -> None:
    for their_row, row in enumerate(rows):
        for index in range(start[row], start[row + 1]):
            last[calls[index].site] = index
        for index in range(their_start[their_row], their_start[their_row + 1]):
            places[index] = last[theirs[index].site]


@kernel
def _cover(start: I64, calls: Array, sites: I64, donor: I32, out: I32) -> None:
    for place, site in enumerate(sites):
        for index in range(start[site], start[site + 1]):
            out[donor[calls[index].row], place] += 1


@kernel
def _tally(start: I64, calls: Array, sites: I64, donor: I32, out: I32) -> None:
    """A cell's calls at one site may be of one burst, so only one counts, of any rank in turn."""
    for place, site in enumerate(sites):
        end = start[site]
        while end < start[site + 1]:
            begin, row = end, calls[end].row
            while end < start[site + 1] and calls[end].row == row:
                end += 1
            rank = (row + site) % min(end - begin, HISTORY - 1)
            for index in range(begin, end):
                out[donor[row], place, calls[index].allele] += (
                    calls[index].history // HISTORY == rank
                )
