"""The posterior of each donor's genotypes given their singlets, site by site."""

from typing import Any, NamedTuple

import numpy as np

from ambiscope.base.arrays import F32, F64, Array, Bool
from ambiscope.core.jit import inline, lean_float_kernel
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.alleles.ratios import AlleleModel
from ambiscope.core.model.genotypes.leaks import RowFacts, base_probability, leaks, soup_in_cells
from ambiscope.core.model.genotypes.prior import (
    ROWS,
    GenotypePrior,
    pooled,
    population,
    row_chances,
    true_genotypes,
)
from ambiscope.core.model.params import LEAK_LEVELS, LEAST_ODDS
from ambiscope.core.threads import map_rows


class GenotypePosterior(NamedTuple):
    """The first three as in `AlleleModel`; the others per site."""

    fraction: F32
    het: F32
    held_out: F32
    leaky: Bool
    soup_weight: F64  # from `soup_in_cells`
    soup_sum: F64


class _Scratch(NamedTuple):
    """One thread's room for one site."""

    by_droplet: F64  # [call, copies]: the likelihood of the droplet that begins at that call
    by_donor: F64  # [donor, copies]: the likelihood of all calls, and then the posterior
    given: F64  # per donor: the ALT fraction in the VCF, or NaN
    held_out: F32
    leak_odds: F64


def learn(
    found: BaseCalls,
    prior: GenotypePrior,
    model: AlleleModel,
    rho: F64,
    threads: int,
    allele: int = -1,
) -> GenotypePosterior:
    """Equations 9 and 10, from the droplets in `model.member_of`, at these ambient fractions.

    With an `allele`, only its calls are evidence of the soup.
    """
    (n_sites, n_donors, _), n_modalities = prior.given.shape, found.n_modalities
    fraction, het = (np.empty((n_sites, n_donors), np.float32) for _ in range(2))
    held_out, leaky = np.zeros((len(found.calls), 2), np.float32), np.zeros(n_sites, np.bool_)
    out = GenotypePosterior(fraction, het, held_out, leaky, np.zeros(n_sites), np.zeros(n_sites))
    modality = np.tile(np.arange(n_modalities, dtype=np.uint8), len(rho))
    rows = RowFacts(model.member_of.repeat(n_modalities), modality, rho.ravel().astype(np.float32))
    start, calls = found.by_site

    def piece(first: int, last: int) -> None:
        longest = int(np.diff(start[first : last + 1]).max())
        scratch = _Scratch(
            np.empty((longest, 3)),
            np.empty((n_donors, 3)),
            np.empty(n_donors),
            np.empty((longest, 2), np.float32),
            np.empty((2, LEAK_LEVELS, 3)),
        )
        _learn((start, calls, first, last, allele), rows, prior, model, scratch, out)

    map_rows(piece, start + n_donors // 2 * np.arange(len(start)), threads)
    return out


def learn_by_allele(
    found: BaseCalls, prior: GenotypePrior, model: AlleleModel, rho: F64, threads: int
) -> tuple[GenotypePosterior, tuple[F32, F32]]:
    """The same where priors rest on the pooled reads, which must not predict themselves.

    So each call sees the genotypes as they would be without one call of its allele. Also gives
    `fraction` and `het` as a REF call sees them, and below those as an ALT call does.
    """
    calls = found.tally(np.arange(found.n_sites), model.member_of, len(prior.weights) - 1)
    everyone = calls.sum(axis=0, dtype=np.int32)
    calls[-1] = 0
    rest = everyone - calls[prior.n_genotyped :]  # a donor's own reads come in as their likelihood
    priors = (
        prior.with_pooled(np.maximum(rest - one, 0), model.fraction)
        for one in np.eye(2, dtype=np.int32)
    )
    ref, other = (learn(found, each, model, rho, threads, a) for a, each in enumerate(priors))
    share = pooled(everyone, prior.frequency)[:, None]
    both = GenotypePosterior(
        ref.fraction + share * (other.fraction - ref.fraction),
        ref.het + share * (other.het - ref.het),
        ref.held_out + share[found.calls["site"]] * (other.held_out - ref.held_out),
        ref.leaky | other.leaky,
        np.append(ref.soup_weight, other.soup_weight),
        np.append(ref.soup_sum, other.soup_sum),
    )
    return both, (np.vstack([ref.fraction, other.fraction]), np.vstack([ref.het, other.het]))


@lean_float_kernel
def _learn(
    sites: Any, rows: RowFacts, prior: GenotypePrior, old: AlleleModel, s: _Scratch, new: Any
) -> None:
    start, all_calls, first, last, allele = sites
    for site in range(first, last):
        calls, soup = all_calls[start[site] : start[site + 1]], float(old.soup[site])
        _weigh_calls(calls, rows, old, site, s)
        _update_genotypes(prior, site, s, new.fraction[site], new.het[site])
        end = 0
        while end < len(calls):
            begin, end = end, _droplet_end(calls, rows, len(old.error), end)
            donor = rows.donor[calls[begin].row]
            if donor >= 0:
                p, own = s.by_donor[donor], s.by_droplet[begin]
                fraction, het = _expectation(p[0] / own[0], p[1] / own[1], p[2] / own[2])
                for index in range(begin, end):
                    s.held_out[index, 0] = new.held_out[calls[index].index, 0] = fraction
                    s.held_out[index, 1] = new.held_out[calls[index].index, 1] = het
        new.leaky[site] = len(calls) > 2 * LEAK_LEVELS and leaks(
            calls, rows, s.held_out, s.given, old.error, soup, s.leak_odds
        )
        if not new.leaky[site]:
            new.soup_weight[site], new.soup_sum[site] = soup_in_cells(
                calls, rows, s.held_out, old.error, soup, prior.n_genotyped, allele
            )


@inline
def _droplet_end(calls: Array, rows: RowFacts, n_modalities: int, begin: int) -> int:
    row, end = calls[begin].row, begin + 1
    while end < len(calls) and calls[end].row < row - rows.modality[row] + n_modalities:
        end += 1
    return end


@inline
def _multiply(p: F64, x: float, y: float, z: float) -> None:
    """Scaled up where it would underflow: only ratios matter."""
    x, y, z = p[0] * x, p[1] * y, p[2] * z
    scale = 1 / (x + y + z) if x + y + z < 1e-30 else 1.0
    p[0], p[1], p[2] = max(x * scale, 1e-200), max(y * scale, 1e-200), max(z * scale, 1e-200)


@inline
def _expectation(none: float, one: float, two: float) -> tuple[float, float]:
    """The ALT fraction, and the chance of being heterozygous."""
    scale = 1 / (none + one + two)
    return (one / 2 + two) * scale, one * scale


@lean_float_kernel
def _weigh_calls(calls: Array, rows: RowFacts, old: AlleleModel, site: int, s: _Scratch) -> None:
    for each in range(len(s.by_donor)):
        s.by_donor[each, 0] = s.by_donor[each, 1] = s.by_donor[each, 2] = 1
    end = 0
    while end < len(calls):
        begin, end = end, _droplet_end(calls, rows, len(old.error), end)
        donor = rows.donor[calls[begin].row]
        if donor < 0:
            continue
        # The donor is also a share of the soup.
        share, own = old.soup_share[donor], s.by_droplet[begin]
        own[0] = own[1] = own[2] = 1
        others = max(old.soup[site] - share * old.fraction[site, donor], 0.0)
        for index in range(begin, end):
            call = calls[index]
            error, rho = old.error[rows.modality[call.row], call.quality], rows.rho[call.row]
            none = base_probability(call.allele, rho * others, error)
            two = base_probability(call.allele, rho * (others + share) + 1 - rho, error)
            _multiply(own, none, (none + two) / 2, two)
        # One droplet, which may be a doublet after all, cannot rule a genotype out.
        least = LEAST_ODDS * max(own[0], own[1], own[2])
        own[0], own[1], own[2] = max(own[0], least), max(own[1], least), max(own[2], least)
        _multiply(s.by_donor[donor], own[0], own[1], own[2])


@lean_float_kernel
def _update_genotypes(
    prior: GenotypePrior, site: int, s: _Scratch, fraction: F32, het: F32
) -> None:
    """Equation 9."""
    anyone, even = population(prior.frequency[site], prior.outbred), population(np.nan, 1.0)
    for donor in range(len(fraction)):
        chances, p = row_chances(prior.given[site, donor]), s.by_donor[donor]
        genotyped, weights = donor < prior.n_genotyped, prior.weights[donor]
        known = genotyped and not chances[3]
        s.given[donor] = chances[1] / 2 + chances[2] if known else np.nan
        none = one = two = 0.0
        for row in range(ROWS):
            if chances[row] > 0:
                people = anyone if genotyped or row == 3 else even
                part = true_genotypes(row, chances[row], people, weights)
                none, one, two = none + part[0], one + part[1], two + part[2]
        p[0], p[1], p[2] = p[0] * none, p[1] * one, p[2] * two
        fraction[donor], het[donor] = _expectation(p[0], p[1], p[2])
