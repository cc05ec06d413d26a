"""What one site's own calls say: whether it is a sound SNP, or has a leak.

A leak gives every donor the same share of their calls in one allele, as editing and the reads of
a paralogue do. A leak of all calls leaves an even mixture, in which no donors differ.

Sites were chosen for showing two alleles, so the pool's total of each is taken as given. The
likelihood is that of how these totals are divided among the donors.
"""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import F64, I32, I64, U8
from ambiscope.base.counts import OTHER, Counts
from ambiscope.core.inputs.bam_bytes import widen
from ambiscope.core.jit import inline, lean_float_kernel

# What a site may be: a factor on the odds of soup, the share of its calls that leak, and whether
# those carry the minor allele. These are only grids, since each case's frequency is fitted.
_SOUND = [(soup, 0, 0) for soup in (1, 1 / 2, 2, 4)]  # genes differ in their share of soup
_LEAKS = np.sin(np.arange(2, 5) * np.pi / 16) ** 2  # up to a half, equally hard to tell apart
_LEAKY = [(1, leak, minor) for minor in (0, 1) for leak in _LEAKS]
CASES = np.array([*_SOUND, *_LEAKY, (1, 1, 1)])
SOUND, LEAKY, USUAL, EVEN = slice(len(_SOUND)), slice(len(_SOUND), None), 0, -1
# Time grows with the square of a site's calls, so each donor gives at most their part of these.
_MOST_CALLS = 256


class DonorCalls(NamedTuple):
    """[site, donor]: the cells with a call, and those of them with the site's minor allele."""

    cells: U8
    minor: U8

    def take(self, sites: I64 | slice) -> "DonorCalls":
        return DonorCalls(self.cells[sites], self.minor[sites])


class Noise(NamedTuple):
    """What moves a donor's share of an allele away from none, half or all, at a sound SNP."""

    soup_odds: F64  # per donor: rho / (1 - rho)
    base_error: float  # the chance of one given wrong base
    # The beta-binomial's 1 / (a + b), for allelic imbalance and for editing that varies by person.
    dispersion: float


def donor_calls(counts: Counts, singlets: I64, donor: I32) -> DonorCalls:
    """A cell gives one call for each modality and site: its other molecules would mostly repeat
    that one, since genes are transcribed in bursts."""
    n_donors = int(donor.max()) + 1
    cells, alts = np.zeros((2, len(counts.sites), n_donors), np.uint8)
    most = max(_MOST_CALLS // n_donors, 2)  # a donor's single call shows no genotype
    for modality in counts.modalities.values():
        m = modality.molecules
        starts = m.call_start[m.start]
        for barcode, own in zip(singlets.tolist(), donor.tolist(), strict=True):
            cell = slice(starts[barcode], starts[barcode + 1])
            wanted = (m.allele[cell] != OTHER) & (cells[m.site[cell], own] < most)
            site, first = np.unique(m.site[cell][wanted], return_index=True)
            cells[site, own] += 1
            alts[site, own] += m.allele[cell][wanted][first]
    ref_is_minor = 2 * alts.sum(axis=1) > cells.sum(axis=1)
    alts[ref_is_minor] = cells[ref_is_minor] - alts[ref_is_minor]
    return DonorCalls(cells, alts)


def base_error(counts: Counts) -> float:
    """Two of the three wrong bases are neither REF nor ALT."""
    alleles = [modality.molecules.allele for modality in counts.modalities.values()]
    wrong = sum(np.count_nonzero(each == OTHER) for each in alleles)
    return (wrong + 1) / (2 * sum(map(len, alleles)) + 4)


def likelihoods(calls: DonorCalls, noise: Noise, cases: F64 = CASES) -> F64:
    """[site, case]."""
    out = np.empty((len(calls.cells), len(cases)))
    room = np.empty((6, int(calls.cells.sum(axis=1).max()) + 1))
    _fill(calls.cells, calls.minor, *noise, cases, room, out)
    return out + 1e-200


@lean_float_kernel
def _fill(
    cells: U8,
    minor: U8,
    odds: F64,
    error: float,
    dispersion: float,
    cases: F64,
    room: F64,
    out: F64,
) -> None:
    if_donor, if_pool = room[0], room[1]  # the chances of 0, 1, ... calls of the minor allele
    for site in range(len(cells)):
        depth = total = 0
        for donor in range(len(odds)):
            depth += widen(cells[site, donor])
            total += widen(minor[site, donor])
        pooled = total / max(depth, 1)
        for case in range(len(cases)):
            soup, leak, is_minor = cases[case, 0], cases[case, 1], cases[case, 2]
            # The allele's frequency among the donors' own calls is what the leak and errors leave.
            left = (pooled - error) / (1 - 2 * error) - leak * is_minor
            frequency = min(max(left / (1 - leak), 0.0), 1.0) if leak < 1 else 0.0
            if frequency == 1:  # as at 0, no donors differ
                frequency = 0.0
            seen = if_pool[0] = 1.0
            reached = 0
            for donor in range(len(odds)):
                n = widen(cells[site, donor])
                if n > 0 and total > 0:
                    contrast = (1 - leak) * (1 - 2 * error) / (1 + soup * odds[donor])
                    _donor_chances(n, pooled, frequency, contrast, dispersion, room)
                    seen *= if_donor[minor[site, donor]]
                    _add_donor(if_pool, reached, if_donor, n, total, room[2])
                    reached = min(reached + n, total)
            out[site, case] = seen / if_pool[total]


@inline
def _donor_chances(
    n: int, pooled: float, frequency: float, contrast: float, dispersion: float, room: F64
) -> None:
    """Into `room[0]`: beta-binomials for `n` calls, mixed over Hardy-Weinberg's genotypes."""
    chances, ways, minors, majors = room[0], room[3], room[4], room[5]
    ways[0] = minors[0] = majors[0] = 1.0
    for k in range(n):
        ways[0] /= 1 + k * dispersion
    for k in range(n):
        ways[k + 1] = ways[k] * ((n - k) / (k + 1))
    for k in range(n + 1):
        chances[k] = 0.0
    other = 1 - frequency
    priors = other * other, 2 * frequency * other, frequency * frequency
    for copies in range(3 if frequency else 1):
        share = pooled + contrast * (copies / 2 - frequency)
        for k in range(n):
            minors[k + 1] = minors[k] * (share + k * dispersion)
            majors[k + 1] = majors[k] * (1 - share + k * dispersion)
        for k in range(n + 1):
            chances[k] += priors[copies] * ways[k] * minors[k] * majors[n - k]


@inline
def _add_donor(if_pool: F64, reached: int, if_donor: F64, n: int, total: int, spare: F64) -> None:
    """Convolve the two as far as `total`. So far, the pool can have `reached` calls."""
    most = min(reached + n, total)
    for k in range(most + 1):
        spare[k] = 0.0
    for own in range(min(n, total) + 1):
        chance = if_donor[own]
        for k in range(min(reached, total - own) + 1):
            spare[np.uint64(own + k)] += chance * if_pool[np.uint64(k)]
    for k in range(most + 1):
        if_pool[k] = spare[k]
