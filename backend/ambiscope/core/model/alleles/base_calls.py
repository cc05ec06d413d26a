"""The base calls that the model uses, packed by droplet and, for learning genotypes, by site."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ambiscope.base.arrays import I32, I64, Array, Bool, row_of_items, starts_of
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
        start = starts_of(np.bincount(self.calls["site"], minlength=self.n_sites))
        ordered = np.empty(len(self.calls), _BY_SITE)
        _order_by_site(self.start, self.calls, start[:-1].copy(), ordered)
        return start, ordered

    def tally(self, sites: I64, donor: I32, n_donors: int) -> I32:
        """[donor, site, REF | ALT] of their droplets. One more donor has those of donor -1."""
        calls = np.zeros((n_donors + 1, len(sites), 2), np.int32)
        _tally(*self.by_site, sites, donor.repeat(self.n_modalities), calls)
        return calls

    @cached_property
    def by_allele(self) -> Array:
        """The calls, with the site of an ALT one raised by `n_sites`."""
        calls = self.calls.view(np.uint64).copy().view(_BY_DROPLET)
        calls["site"] += calls["allele"] * np.int32(self.n_sites)
        return calls

    @cached_property
    def best_sites(self) -> I64:
        coverage = np.diff(self.by_site[0])
        return np.argsort(-coverage, kind="stable")[: min(MOST_SITES, np.count_nonzero(coverage))]

    def places_of(self, some: "BaseCalls", modality: int = 0) -> I64:
        """For each of `some` calls, the index of one here of its droplet, modality and site."""
        rows = row_of_items(some.start) * (self.n_modalities // some.n_modalities) + modality
        ours = row_of_items(self.start).astype(np.int64) * self.n_sites + self.calls["site"]
        theirs = rows.astype(np.int64) * self.n_sites + some.calls["site"]
        order = np.argsort(ours)
        return np.asarray(order[np.searchsorted(ours, theirs, sorter=order)])

    def add_history(self, block: I32, alt_first: Bool, threads: int) -> None:
        """Fill in `history` and REDUNDANT. `block` is the first site of each site's block."""

        def work(first: int, last: int) -> None:
            seen = np.zeros((self.n_sites, 5), np.int32)
            _add_history(self.start[first : last + 1], self.calls, block, alt_first, seen)

        map_rows(work, self.start, threads)


def count_calls(chosen: Chosen, barcodes: I64) -> I64:
    """[barcode, modality]: no fewer than `collect` will find."""
    return np.column_stack([np.diff(m.call_start[m.start])[barcodes] for m, _ in chosen])


def collect(chosen: Chosen, barcodes: I64, used: Bool, threads: int) -> BaseCalls:
    """The calls of the given barcodes at the `used` sites, which are numbered anew."""
    n_calls, number = count_calls(chosen, barcodes), np.cumsum(used, dtype=np.int32) * used - 1
    room, n_molecules = starts_of(n_calls.ravel()), np.zeros(n_calls.shape, np.int32)
    no_qualities = np.zeros((len(chosen), PHREDS, 3), np.int64)

    def work(first: int, last: int) -> tuple[Array, I64]:
        start = room[first * len(chosen) : last * len(chosen) + 1] - room[first * len(chosen)]
        calls, qualities = np.empty(start[-1], _BY_DROPLET), no_qualities.copy()
        for modality, (m, reads) in enumerate(chosen):
            molecules = m.start, m.feature, m.call_start, m.site, m.allele, m.quality
            wanted = reads != "inter", reads != "intra", number, barcodes[first:last]
            out = calls, n_calls[first:last], n_molecules[first:last], qualities
            _pack(molecules, wanted, modality, start, out)
        return calls[: _close_gaps(start, n_calls[first:last].ravel(), calls)], qualities

    pieces = map_rows(work, room[:: len(chosen)], threads)
    # Joined as plain words, since numpy copies records field by field.
    words = np.concatenate([np.empty(0, np.uint64), *(c.view(np.uint64) for c, _ in pieces)])
    qualities = sum((qualities for _, qualities in pieces), no_qualities)
    start = starts_of(n_calls.ravel())
    return BaseCalls(int(used.sum()), start, words.view(_BY_DROPLET), n_molecules, qualities)


@kernel
def _pack(molecules: Any, wanted: Any, modality: int, start: I64, out: Any) -> None:
    molecule_start, feature, call_start, site, allele, quality = molecules
    inside, outside, number, barcodes = wanted
    calls, n_calls, n_molecules, qualities = out
    for droplet, barcode in enumerate(barcodes):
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
def _order_by_site(start: I64, calls: Array, next_free: I64, ordered: Array) -> None:
    for row in range(len(start) - 1):
        for index in range(start[row], start[row + 1]):
            call = calls[index]
            entry = ordered[next_free[call.site]]
            next_free[call.site] += 1
            entry.row, entry.index = row, index
            entry.allele, entry.quality, entry.history = call.allele, call.quality, call.history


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
