"""Which sites the model uses, and which neighbours say the same thing."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, I32, I64, U8, Bool
from ambiscope.base.counts import ALT, REF, Counts, Sites
from ambiscope.base.counts_file import site_keys
from ambiscope.core.inputs.contigs import is_diploid
from ambiscope.core.jit import kernel
from ambiscope.core.model.alleles.base_calls import BaseCalls, Chosen, collect, count_calls
from ambiscope.core.model.genotypes.prior import given_alleles, polymorphic
from ambiscope.core.model.params import FEW, LINKAGE_REACH, SOUP_CALLS


@dataclass(frozen=True)
class Panel:
    """Molecules, and the sites at which they are read. Arrays are per site of the counts."""

    chosen: Chosen
    sites: Sites
    used: Bool
    block: I32  # the first site of its linkage block
    n_polymorphic: int

    @classmethod
    def of(cls, counts: Counts, chosen: Chosen, given: U8, n_donors: int) -> Self:
        """X, Y and chrM are left out, since a cell's alleles there need not follow its genotype."""
        # Sites at which the genotyped donors agree still tell them from anyone else.
        everywhere = given.shape[1] < max(2, n_donors)
        differ = np.ones(len(given), np.bool_) if everywhere else polymorphic(given)
        diploid = np.array([is_diploid(name) for name in counts.sites.contigs], np.bool_)
        used = differ & diploid[counts.sites.contig]
        # A VCF that is mostly of those contigs was made for them.
        used = used if 2 * used.sum() > differ.sum() else differ
        return cls(chosen, counts.sites, used, _blocks(counts, given, used), int(differ.sum()))

    def calls(self, barcodes: I64, threads: int) -> BaseCalls:
        found = collect(self.chosen, barcodes, self.used, threads)
        number, block = np.cumsum(self.used, dtype=np.int32) - 1, self.block[self.used]
        block = np.where(self.used[block], number[block], number[self.used])
        found.add_history(block, (self.sites.alt < self.sites.ref)[self.used], threads)
        return found

    def covered(self, calls: BaseCalls) -> Self:
        """With only the sites of these `calls`, and the first sites of their blocks."""
        used = self.used.copy()
        used[self.used] = np.bincount(calls.calls["site"], minlength=calls.n_sites) > 0
        used[self.block[used]] = True
        return replace(self, used=used)

    def soup_calls(self, empty: I64, threads: int) -> BaseCalls:
        """Of the deepest empty droplets, as many as the soup needs."""
        n_calls = count_calls(self.chosen, empty).sum(axis=1)
        from_deepest = np.cumsum(np.bincount(n_calls, n_calls, 1)[::-1])[::-1]
        least = np.flatnonzero(from_deepest >= min(SOUP_CALLS, from_deepest[0]))[-1]
        return collect(self.chosen, empty[n_calls >= least], self.used, threads)


def _blocks(counts: Counts, given: U8, used: Bool) -> I32:
    """For each site, the first used one nearby at which the pool's alleles are the same.

    The genotypes tell, or without two donors to compare, the pooled calls.
    """
    keys, first = site_keys(counts.sites), np.arange(len(used), dtype=np.int32)
    rows = np.flatnonzero(used)
    close = np.diff(keys[rows]) <= LINKAGE_REACH
    rows = rows[np.r_[close, False] | np.r_[False, close]] if len(rows) else rows
    if given.shape[1] >= 2:
        # Within half a copy; an unknown genotype matches any.
        fractions, tolerance = given_alleles(given.take(rows, axis=0))[0], np.full(len(rows), 1 / 4)
    else:
        calls = [modality.molecules for modality in counts.modalities.values()]
        ref, alt = (
            np.sum([np.bincount(m.site[m.allele == a], minlength=len(used)) for m in calls], axis=0)
            for a in (REF, ALT)
        )
        rows = rows[(ref + alt)[rows] >= FEW]
        total = (ref + alt)[rows]
        # Within a standard error, and just off the values that the fractions can take.
        fractions, tolerance = (alt[rows] / total)[:, None], 0.5 / np.sqrt(total - 1e-3)
    found = np.arange(len(rows))
    _find_first(keys[rows], fractions.astype(np.float32), tolerance.astype(np.float32), found)
    first[rows] = rows[found]
    return first


@kernel
def _find_first(keys: I64, fractions: F32, tolerance: F32, first: I64) -> None:
    for site in range(len(keys)):
        other = site - 1
        while other >= 0 and keys[site] - keys[other] <= LINKAGE_REACH and first[site] == site:
            same = mirrored = first[other] == other
            limit = max(tolerance[site], tolerance[other])
            for donor in range(fractions.shape[1]):
                here, there = fractions[site, donor], fractions[other, donor]
                same = same and not abs(here - there) >= limit
                mirrored = mirrored and not abs(here + there - 1) >= limit
            if same or mirrored:
                first[site] = other
            other -= 1
