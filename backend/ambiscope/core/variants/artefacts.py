"""How common each kind of artefact is in this run, and so which sites are likely to be one.

A site with few calls fits a SNP and an artefact alike. It is then judged by its neighbours, since
a paralogue leaks into a whole stretch, and by the sites with its two bases and about its allele
fraction, since editing gives only A to G and T to C, and base errors give only low fractions.

All shares are fitted by EM. Those of artefacts have Haldane's prior, 1 / share, which takes one
from their count. A share then stays only if it is about two standard errors above zero. Otherwise
SNPs that happen to show much soup would be dropped, which would lower rho. The other shares have
Laplace's prior, which adds one.
"""

from typing import NamedTuple

import numpy as np

from ambiscope.base.arrays import F64, I64
from ambiscope.base.counts import Sites
from ambiscope.base.counts_file import site_keys
from ambiscope.core.variants.evidence import LEAKY, SOUND, DonorCalls
from ambiscope.core.variants.stretches import find_stretches

# Numerical settings. Where EM starts, and when it ends:
_FIRST_SHARE, _FIRST_LENGTH = 0.1, 1000
_MOST_ROUNDS, _SETTLED = 200, 1e-5  # the mean change in a site's chance
_RUNS, _RUN_SITES = 100, 500  # of many sites, it sees this many runs of neighbours


class _Shares(NamedTuple):
    lone: F64  # per kind of site: those outside paralogues that have a leak
    leaks: F64  # [lone sites | paralogues, leaky case]
    stretches: F64  # per type: one of the levels of soup or, last, a paralogue
    rate: float  # at which stretches end, per base


def artefact_chance(sites: Sites, calls: DonorCalls, likelihood: F64) -> F64:
    """[site, leaky case]: the posterior. `likelihood` is [site, case]."""
    kind = _kinds(sites, calls)
    gap = np.diff(site_keys(sites), prepend=-1 << 32).astype(np.float64)
    n_levels, n_leaks = likelihood[:, SOUND].shape[1], likelihood[:, LEAKY].shape[1]
    shares = _Shares(
        np.full(kind.max() + 1, _FIRST_SHARE),
        np.full((2, n_leaks), 1 / n_leaks),
        np.append(np.full(n_levels, (1 - _FIRST_SHARE) / n_levels), _FIRST_SHARE),
        1 / _FIRST_LENGTH,
    )
    seen = np.arange(len(sites)) // _RUN_SITES % -(-len(sites) // (_RUNS * _RUN_SITES)) == 0
    sample, chance = (likelihood[seen], kind[seen], gap[seen]), np.zeros(1)
    for _ in range(_MOST_ROUNDS):
        before = chance
        chance, shares = _round(shares, *sample)
        if np.abs(chance - before).sum() / len(chance) < _SETTLED:
            break
    return _round(shares, likelihood, kind, gap)[0]


def _round(shares: _Shares, likelihood: F64, kind: I64, gap: F64) -> tuple[F64, _Shares]:
    """Each site's chance of each leak under `shares`, and the shares that follow from them."""
    if_leaky, share = likelihood[:, LEAKY], shares.lone[kind]
    if_lone, if_paralogue = shares.leaks @ if_leaky.T
    if_plain = (share * if_lone)[:, None] + (1 - share)[:, None] * likelihood[:, SOUND]
    by_type = np.column_stack([if_plain, if_paralogue])
    found = find_stretches(by_type, gap, shares.stretches, shares.rate)
    paralogue = found.inside[:, -1]
    lone = share * if_lone * np.einsum("st,st->s", found.inside[:, :-1], 1 / if_plain)

    least = 1 / (len(kind) + 1)  # so that a well covered site can speak for itself
    n_lone, n_plain = (np.bincount(kind, w, len(shares.lone)) for w in (lone, 1 - paralogue))
    weights = np.array([lone / if_lone, paralogue / if_paralogue])
    leaks = shares.leaks * (weights @ if_leaky) + 1
    stretches = np.append(found.counts[:-1] + 1, max(found.counts[-1] - 1, least))
    return weights.T @ shares.leaks * if_leaky, _Shares(
        np.maximum((n_lone - 1) / (n_plain + least), least),
        leaks / leaks.sum(axis=1, keepdims=True),
        stretches / stretches.sum(),
        (found.ends + 1) / (found.length + _FIRST_LENGTH),
    )


def _kinds(sites: Sites, calls: DonorCalls) -> I64:
    """Numbers the pairs of bases, each parted by the octaves of the minor allele's fraction."""
    octave = np.log2((calls.cells.sum(axis=1) + 1) / (calls.minor.sum(axis=1) + 0.5))
    bases = sites.ref.astype(np.int64) << 8 | sites.alt
    return np.unique(bases << 8 | octave.astype(np.int64), return_inverse=True)[1]
