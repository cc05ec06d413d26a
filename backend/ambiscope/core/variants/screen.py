"""Telling SNPs from other places with two alleles, given a first fit's donors.

RNA editing, reads of a paralogue and base errors show the same mixture of alleles in every donor.
At a SNP, each donor has none, half or all of an allele.
"""

from typing import NamedTuple

import numpy as np
from threadpoolctl import threadpool_limits

from ambiscope.base.arrays import F64, I32, I64, Bool
from ambiscope.base.counts import Counts
from ambiscope.core.threads import map_threads
from ambiscope.core.variants.artefacts import artefact_chance
from ambiscope.core.variants.evidence import (
    CASES,
    EVEN,
    LEAKY,
    USUAL,
    DonorCalls,
    Noise,
    base_error,
    donor_calls,
    likelihoods,
)

# The odds of the conventional 95%. By Markov's inequality, an even mixture's own calls give such a
# likelihood ratio at most once in 19 times, however common such mixtures are.
_SURE = 19
# Numerical settings: the sites in a piece of work, and how closely the noise is fitted.
_SITES_AT_ONCE, _NOISE_SITES, _NOISE_ROUNDS = 4096, 500, 30


class Screened(NamedTuple):
    """Per site."""

    likely: Bool  # rather a sound SNP than not. A stricter choice would lower rho
    telling: Bool  # likely, and its own calls lean towards donors who differ
    sure: Bool  # both all evidence and its own calls alone show that donors differ


def screen_sites(counts: Counts, singlets: I64, donor: I32, rho: F64, threads: int) -> Screened:
    """`donor` and `rho` are per barcode in `singlets`."""
    if len(np.unique(donor)) < 2:
        return Screened(*np.zeros((3, len(counts.sites)), np.bool_))
    calls = donor_calls(counts, singlets, donor)
    ambient = np.bincount(donor, rho) / (np.bincount(donor) + 1)  # and so under 1
    pieces = [slice(at, at + _SITES_AT_ONCE) for at in range(0, len(calls.cells), _SITES_AT_ONCE)]
    with threadpool_limits(1):  # BLAS's sums would depend on its threads, which gain nothing here
        noise = _fit_noise(calls, ambient, base_error(counts))
        likelihood = np.vstack(
            map_threads(lambda rows: likelihoods(calls.take(rows), noise), pieces, threads)
        )
        chance = artefact_chance(counts.sites, calls, likelihood)
    likely, ratio = chance.sum(axis=1) <= 0.5, likelihood[:, USUAL] / likelihood[:, EVEN]
    feigned = chance @ CASES[LEAKY, 2]  # that the minor allele leaks
    sure = likely & (ratio >= _SURE) & (1 - feigned >= _SURE * feigned)
    return Screened(likely, likely & (ratio > 1), sure)


def _fit_noise(calls: DonorCalls, ambient: F64, error: float) -> Noise:
    """By maximum likelihood at the best covered sites.

    The first fit took artefacts for soup, so the odds of its `ambient` get a common factor.
    """
    from scipy.optimize import minimize  # slow to import, and needed only without a VCF

    depth = calls.cells.sum(axis=1, dtype=np.int64)
    best = calls.take(np.argsort(-depth, kind="stable")[:_NOISE_SITES])
    cases = CASES[CASES[:, 0] == 1]  # other levels of soup could stand in for the factor

    def noise(logs: F64) -> Noise:
        factor, dispersion = np.exp(logs).tolist()
        return Noise(factor * ambient / (1 - ambient), error, dispersion)

    def cost(logs: F64) -> float:
        likelihood = likelihoods(best, noise(logs), cases)
        shares = np.full(likelihood.shape[1], 1 / likelihood.shape[1])
        for _ in range(_NOISE_ROUNDS):
            shares *= 1 / (likelihood @ shares) @ likelihood / len(likelihood)
        return float(-np.log(likelihood @ shares).sum())

    # The bounds reach from no soup and binomial noise to so much that genotypes do not show.
    first = np.array([[0.0, -4], [-1, -4], [0, -5]])
    found = minimize(
        cost,
        first[0],
        method="Nelder-Mead",
        bounds=[(-6, 2), (-8, 0)],
        options={"initial_simplex": first, "xatol": 0.2, "fatol": 0.5},
    )
    return noise(found.x)
