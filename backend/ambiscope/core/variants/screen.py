"""Telling SNPs from other places with two alleles.

RNA editing, reads of a paralogue and base errors show the same mixture of alleles in every donor.
At a SNP, each donor has none, half or all of an allele. A place with few reads fits both, and is
then judged by its neighbours, since a paralogue gives many, and by all others with its two bases,
since editing gives only A to G and T to C.
"""

import numpy as np

from ambiscope.base.arrays import F64, I32, I64, Bool
from ambiscope.base.counts import OTHER, Counts, Sites
from ambiscope.base.counts_file import site_keys
from ambiscope.core.threads import map_threads

# The highest chance of being a mixture at which a site is fitted, and at which it is reported as a
# SNP. A stricter fit would drop SNPs for showing soup, and so lower rho.
ARTEFACT_TO_FIT, ARTEFACT_TO_REPORT = 0.4, 0.05
# No donor counts for more cells at a site: editing and allelic imbalance vary between people.
_MOST_CELLS = 40
_BASE_ERROR = 0.005
# This share of the mixtures lie on top of a SNP, and give it this share of its reads.
_LEAKY_SHARE, _LEAK = 0.2, 0.3
_FREQUENCIES = (np.arange(12) + 0.5) / 12  # of ALT in the population, all equally likely
_GENOTYPES = np.array(
    [(1 - _FREQUENCIES) ** 2, 2 * _FREQUENCIES * (1 - _FREQUENCIES), _FREQUENCIES**2]
)
_LEAST_PRIOR = 1e-3  # of a mixture, so that a well covered site speaks for itself
_SOUND_SITES = 20  # added to each kind, which is then not suspected on little evidence
_STRETCH_BITS, _FULL = 11, 0.9  # stretches are 2 kb; a paralogue makes this share of one mixtures
_RARE = (0.08, 0.2)  # pooled fractions of ALT that part the kinds of site: errors give low ones
_ROUNDS = 40
_GENOTYPES_AT_ONCE = 1 << 17


def artefact_chance(counts: Counts, singlets: I64, donor: I32, rho: F64, threads: int) -> F64:
    """For each site, that it is a mixture. `donor` and `rho` are per barcode in `singlets`."""
    sites, n_donors = counts.sites, int(donor.max(initial=0)) + 1
    if n_donors < 2:
        return np.ones(len(sites))
    entry, alt = _cell_alleles(counts, singlets, donor, n_donors)
    ambient = np.bincount(donor, rho) / np.maximum(np.bincount(donor), 1)
    step = max(_GENOTYPES_AT_ONCE // n_donors, 1)

    def weigh(first: int) -> F64:
        size = (min(first + step, len(sites)) - first) * n_donors
        own = slice(*np.searchsorted(entry, [first * n_donors, first * n_donors + size]))
        sums = (np.bincount(entry[own] - first * n_donors, w, size) for w in (alt[own], None))
        alts, cells = (each.reshape(-1, n_donors).astype(np.float64) for each in sums)
        return _evidence(alts, cells, ambient)

    log_odds, pooled = np.hstack(map_threads(weigh, range(0, len(sites), step), threads))
    return _mixture_chance(sites, log_odds, pooled)


def _mixture_chance(sites: Sites, log_odds: F64, pooled: F64) -> F64:
    """Fits the share of mixtures in each kind of site, and the share of stretches full of them."""
    bases = sites.ref.astype(np.int32) << 8 | sites.alt
    _, kind = np.unique(bases << 8 | np.searchsorted(_RARE, pooled), return_inverse=True)
    _, stretch = np.unique(site_keys(sites) >> _STRETCH_BITS, return_inverse=True)
    odds = np.exp(log_odds.clip(-50, 50))
    if_full = _FULL + (1 - _FULL) * odds
    by_kind, full_share = np.full(kind.max() + 1, 0.2), 0.1
    for _ in range(_ROUNDS):
        share = by_kind[kind]
        if_plain = share + (1 - share) * odds
        gain = np.exp(np.bincount(stretch, np.log(if_full / if_plain)).clip(-50, 50))
        full = full_share * gain / (full_share * gain + 1 - full_share)
        plain, mixture = 1 - full[stretch], share / if_plain
        by_kind = np.bincount(kind, plain * mixture) / (np.bincount(kind, plain) + _SOUND_SITES)
        by_kind = np.maximum(by_kind, _LEAST_PRIOR)
        full_share = max(full.sum() / (len(full) + _SOUND_SITES), _LEAST_PRIOR)
    return np.asarray(plain * mixture + (1 - plain) * _FULL / if_full)


def _cell_alleles(counts: Counts, singlets: I64, donor: I32, n_donors: int) -> tuple[I64, Bool]:
    """One call for each cell, modality and site: its site and donor, ascending, and if it is ALT.

    A cell's other molecules would mostly repeat it, since genes are transcribed in bursts.
    """
    calls = []
    for modality in counts.modalities.values():
        m = modality.molecules
        starts = m.call_start[m.start]
        for barcode, own in zip(singlets.tolist(), donor.tolist(), strict=True):
            cell = slice(starts[barcode], starts[barcode + 1])
            known = m.allele[cell] != OTHER
            site, first = np.unique(m.site[cell][known], return_index=True)
            entry = site.astype(np.int64) * n_donors + own
            calls.append(entry << 1 | m.allele[cell][known][first])
    joined = np.concatenate(calls)
    joined.sort()
    is_alt = joined & 1 == 1
    joined >>= 1
    return joined, is_alt


def _evidence(alts: F64, cells: F64, ambient: F64) -> F64:
    """Two rows by site: the log odds of a SNP against a mixture, and the pool's ALT fraction."""
    from scipy.special import betaln  # slow to import, and needed only without a VCF

    soup = ((alts.sum(axis=1) + 0.5) / (cells.sum(axis=1) + 1))[:, None]
    weight = _MOST_CELLS / np.maximum(cells, _MOST_CELLS)
    alts, refs = alts * weight, (cells - alts) * weight
    if_even = betaln(alts.sum(axis=1) + 1, refs.sum(axis=1) + 1)
    fraction = (1 - ambient) * np.array([0, 0.5, 1])[:, None, None] + ambient * soup
    if_snp = _as_snp(alts, refs, fraction)
    leaks = (_as_snp(alts, refs, fraction + _LEAK * (allele - fraction)) for allele in (0, 1))
    if_leaky = np.logaddexp(*leaks) + np.log(_LEAKY_SHARE / 2)
    if_mixture = np.logaddexp(if_even + np.log1p(-_LEAKY_SHARE), if_leaky)
    return np.array([if_snp - if_mixture, soup[:, 0]])


def _as_snp(alts: F64, refs: F64, fraction: F64) -> F64:
    """The log likelihood, given the reads' ALT fraction by copies of ALT, site and donor."""
    fraction = fraction.clip(_BASE_ERROR, 1 - _BASE_ERROR)
    by_genotype = alts * np.log(fraction) + refs * np.log1p(-fraction)
    best = by_genotype.max(axis=0)
    likelihood = np.exp(by_genotype - best)
    if_any = np.einsum("gf,gsd->fsd", _GENOTYPES, likelihood).prod(axis=2).mean(axis=0) + 1e-300
    return np.asarray(np.log(if_any) + best.sum(axis=1))
