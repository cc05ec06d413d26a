"""The posterior of each donor's genotypes given their singlets, site by site."""

from typing import Any, NamedTuple

import numpy as np

from ambiscope.base.arrays import F32, F64, Array, Bool
from ambiscope.core.jit import inline, lean_float_kernel
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.alleles.histogram import BINS, add_ratio
from ambiscope.core.model.alleles.ratios import AlleleModel
from ambiscope.core.model.genotypes.leaks import RowFacts, base_probability, leaks, soup_in_cells
from ambiscope.core.model.genotypes.prior import GenotypePrior
from ambiscope.core.model.params import LEAK_LEVELS, LEAST_FREQUENCY, LEAST_ODDS, OFF_BY_TWO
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
    """One thread's histogram, and its room for one site."""

    if_wrong: F32
    by_droplet: F64  # [call, copies]: the likelihood of the droplet that begins at that call
    by_donor: F64  # [donor, copies]: the likelihood of all calls, and then the posterior
    given: F64  # per donor: the ALT fraction in the VCF, or NaN
    held_out: F32
    leak_odds: F64


def learn(
    found: BaseCalls, prior: GenotypePrior, model: AlleleModel, rho: F64, threads: int
) -> tuple[GenotypePosterior, F64]:
    """From the droplets in `model.member_of`, whose ambient fractions are `rho`.

    Equations 9 and 10. Also gives, per donor, a histogram of how much likelier the reads at a
    site are if the given genotype is wrong.
    """
    (n_sites, n_donors, _), n_modalities = prior.given.shape, found.n_modalities
    fraction, het = (np.empty((n_sites, n_donors), np.float32) for _ in range(2))
    held_out, leaky = np.empty((len(found.calls), 2), np.float32), np.zeros(n_sites, np.bool_)
    out = GenotypePosterior(fraction, het, held_out, leaky, np.zeros(n_sites), np.zeros(n_sites))
    modality = np.tile(np.arange(n_modalities, dtype=np.uint8), len(rho))
    rows = RowFacts(model.member_of.repeat(n_modalities), modality, rho.ravel().astype(np.float32))
    start, calls = found.by_site

    def piece(first: int, last: int) -> _Scratch:
        longest = int(np.diff(start[first : last + 1]).max())
        scratch = _Scratch(
            np.zeros((n_donors, BINS), np.float32),
            np.empty((longest, 3)),
            np.empty((n_donors, 3)),
            np.empty(n_donors),
            np.empty((longest, 2), np.float32),
            np.empty((2, LEAK_LEVELS, 3)),
        )
        _learn((start, calls, first, last), rows, prior, model, scratch, out)
        return scratch

    pieces = map_rows(piece, start + n_donors // 2 * np.arange(len(start)), threads)
    return out, np.sum([scratch.if_wrong for scratch in pieces], 0, np.float64)


@lean_float_kernel
def _learn(
    sites: Any, rows: RowFacts, prior: GenotypePrior, old: AlleleModel, s: _Scratch, new: Any
) -> None:
    start, all_calls, first, last = sites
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
                calls, rows, s.held_out, old.error, soup, prior.n_genotyped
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
    """Equation 8, times the likelihood."""
    given, f = prior.given[site], float(prior.frequency[site])
    h0, h1, h2 = (1 - f) ** 2, 2 * f * (1 - f), f**2
    floor = LEAST_FREQUENCY
    rare0, rare1, rare2 = 1 / (h0 + floor), 1 / (h1 + floor), 1 / (h2 + floor)
    for donor in range(len(given)):
        g0, g1, g2 = float(given[donor, 0]), float(given[donor, 1]), float(given[donor, 2])
        wrong, p = prior.wrong[donor], s.by_donor[donor]
        s.given[donor] = (g1 / 2 + g2) / (g0 + g1 + g2) if wrong > 0 else np.nan
        if g0 + g1 + g2 == 0:
            g0, g1, g2, wrong = h0, h1, h2, 0.0
        # Mistakes are mostly off by one copy, and a rare genotype is the likelier to be one.
        r0, r1, r2 = g0 * rare0, g1 * rare1, g2 * rare2
        w0, w2 = h0 * (r1 + OFF_BY_TWO * (r2 - r1)), h2 * (r1 + OFF_BY_TWO * (r0 - r1))
        w1 = h1 * (r0 + r2) / 2
        if wrong > 0 and p[0] != p[2]:
            ratio = (w0 * p[0] + w1 * p[1] + w2 * p[2]) / (g0 * p[0] + g1 * p[1] + g2 * p[2])
            add_ratio(s.if_wrong[donor], min(ratio, 1e30), 1)
            add_ratio(s.if_wrong[donor], (w0 + w1 + w2) / (g0 + g1 + g2), -1)
        p[0] *= g0 + wrong * (w0 - g0)
        p[1] *= g1 + wrong * (w1 - g1)
        p[2] *= g2 + wrong * (w2 - g2)
        fraction[donor], het[donor] = _expectation(p[0], p[1], p[2])
