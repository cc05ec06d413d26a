"""The posterior of each donor's genotypes given their singlets, site by site."""

from typing import Any, NamedTuple

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import F32, F64, U8, Array, Bool
from ambiscope.core.jit import float_step, inline, lean_float_kernel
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
from ambiscope.core.model.params import LEAK_LEVELS, LEAST_ODDS, MANY_SITES
from ambiscope.core.threads import map_rows


class GenotypePosterior(NamedTuple):
    fraction: F32  # [version, site, donor]; this and the next two as in `AlleleModel`
    het: F32
    held_out: F32
    leaky: Bool
    soup_weight: F64  # [version, site], from `soup_in_cells`
    soup_sum: F64
    mix: F32  # [version, site]: its part where no call is concerned


class _Scratch(NamedTuple):
    """One thread's room for one site."""

    by_droplet: F64  # [call, copies]: the likelihood of the droplet that begins at that call
    by_donor: F64  # [donor, copies]: the likelihood of all calls
    posterior: F64  # [version, donor, copies]
    given: F64  # per donor: the ALT fraction in the VCF, or NaN
    held_out: F32
    leak_odds: F64


def learn(
    found: BaseCalls,
    prior: GenotypePrior,
    model: AlleleModel,
    weight: F64,
    rhos: tuple[F64, F64],
    threads: int,
) -> GenotypePosterior:
    """Equations 9 and 10, from the droplets in `model.member_of`, at `RowFacts`' two rhos."""
    n_sites, n_donors, n_modalities = found.n_sites, len(prior.weights), found.n_modalities
    others, mix = _versions(found, prior, model)
    fraction, het = (np.empty((*mix.shape, n_donors), np.float32) for _ in range(2))
    held_out, leaky = np.zeros((len(found.calls), 2), np.float32), np.zeros(n_sites, np.bool_)
    out = GenotypePosterior(
        fraction, het, held_out, leaky, np.zeros(mix.shape), np.zeros(mix.shape), mix
    )
    modality = np.tile(np.arange(n_modalities, dtype=np.uint8), len(weight))
    donor, chance = model.member_of.repeat(n_modalities), weight.repeat(n_modalities)
    rows = RowFacts(
        donor, chance.astype(np.float32), modality, *(x.ravel().astype(np.float32) for x in rhos)
    )
    start, calls = found.by_site

    def piece(first: int, last: int) -> None:
        longest = int(np.diff(start[first : last + 1]).max())
        scratch = _Scratch(
            np.empty((longest, 3)),
            np.empty((n_donors, 3)),
            np.empty((len(mix), n_donors, 3)),
            np.empty(n_donors),
            np.empty((longest, 2), np.float32),
            np.empty((2, LEAK_LEVELS, 3)),
        )
        _learn((start, calls, first, last, others), rows, prior, model, scratch, out)

    map_rows(piece, start + n_donors // 2 * np.arange(len(start)), threads)
    spill.release()
    if n_sites > MANY_SITES:  # every pass reads these at random, so fewer stay in memory
        out = out._replace(fraction=spill.spilled(fraction), het=spill.spilled(het))
    return out._replace(held_out=spill.spilled(held_out))


def _versions(found: BaseCalls, prior: GenotypePrior, model: AlleleModel) -> tuple[U8, F32]:
    """[version, site, donor, copies]: G of those who are not genotyped; and the versions' mix.

    The pooled reads must not predict themselves. So where G rests on them, a REF call sees it as it
    would be without one REF call, and an ALT call likewise.
    """
    n, n_named = prior.n_genotyped, len(prior.weights) - 1
    if 0 < n == n_named:
        return np.zeros((1, found.n_sites, 1, 3), np.uint8), np.ones((1, found.n_sites), np.float32)
    calls = found.tally(np.arange(found.n_sites), np.maximum(model.member_of - n, -1), n_named - n)
    everyone = calls.sum(axis=0, dtype=np.int32)
    calls[-1] = 0
    given = np.empty((2, found.n_sites, len(calls), 3), np.uint8)
    for sites in spill.blocks(found.n_sites):
        rest = everyone[sites] - calls[:, sites]  # a donor's own reads come in as their likelihood
        each = [np.maximum(rest - one, 0) for one in np.eye(2, dtype=np.int32)]
        part = prior._replace(given=prior.given[sites], frequency=prior.frequency[sites])
        given[:, sites] = part.from_pooled(each, model.fraction[sites])
    share = pooled(everyone, prior.frequency)
    return given, np.array([1 - share, share])


@lean_float_kernel
def _learn(
    sites: Any, rows: RowFacts, prior: GenotypePrior, old: AlleleModel, s: _Scratch, new: Any
) -> None:
    start, all_calls, first, last, others = sites
    for site in range(first, last):
        calls, soup = all_calls[start[site] : start[site + 1]], float(old.soup[site])
        _weigh_calls(calls, rows, old, site, s)
        _update_genotypes(prior, others, site, s, new)
        end = 0
        while end < len(calls):
            begin, end = end, _droplet_end(calls, rows, len(old.error), end)
            donor = rows.donor[calls[begin].row]
            if donor >= 0:
                fraction, het, own = 0.0, 0.0, s.by_droplet[begin]
                for version in range(len(others)):
                    p, part = s.posterior[version, donor], new.mix[version, site]
                    without = _expectation(p[0] / own[0], p[1] / own[1], p[2] / own[2])
                    fraction, het = fraction + part * without[0], het + part * without[1]
                for index in range(begin, end):
                    s.held_out[index, 0] = new.held_out[calls[index].index, 0] = fraction
                    s.held_out[index, 1] = new.held_out[calls[index].index, 1] = het
        new.leaky[site] = len(calls) > 2 * LEAK_LEVELS and leaks(
            calls, rows, s.held_out, s.given, old.error, soup, s.leak_odds
        )
        for version in range(len(others) if prior.n_genotyped and not new.leaky[site] else 0):
            allele = version if len(others) > 1 else -1
            new.soup_weight[version, site], new.soup_sum[version, site] = soup_in_cells(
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


@float_step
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
        others = min(max(old.soup[site] - share * old.fraction[site, donor], 0.0), 1.0 - share)
        for index in range(begin, end):
            call = calls[index]
            error, rho = old.error[rows.modality[call.row], call.quality], rows.rho[call.row]
            none = base_probability(call.allele, rho * others, error)
            two = base_probability(call.allele, rho * (others + share) + 1 - rho, error)
            _multiply(own, none, (none + two) / 2, two)
        # As far as the droplet may be somebody else's, it fits every genotype alike.
        het, weight = old.het[site, donor], rows.weight[calls[begin].row]
        two = old.fraction[site, donor] - het / 2
        other = (1 - weight) * ((1 - het - two) * own[0] + het * own[1] + two * own[2])
        least = LEAST_ODDS * max(own[0], own[1], own[2])
        for copies in range(3):
            own[copies] = max(weight * own[copies] + other, least)
        _multiply(s.by_donor[donor], own[0], own[1], own[2])


@float_step
def _update_genotypes(prior: GenotypePrior, others: U8, site: int, s: _Scratch, new: Any) -> None:
    """Equation 9."""
    anyone, even = population(prior.frequency[site], prior.outbred), population(np.nan, 1.0)
    n, given, weights = prior.n_genotyped, prior.given, prior.weights
    for donor in range(len(weights)):
        none = one = two = 0.0
        for version in range(len(others)):
            if donor >= n or not version:
                g = given[site, donor] if donor < n else others[version, site, donor - n]
                chances, none, one, two = row_chances(g), 0.0, 0.0, 0.0
                known = donor < n and not chances[3]
                s.given[donor] = chances[1] / 2 + chances[2] if known else np.nan
                for row in range(ROWS):
                    if chances[row] > 0:
                        people = anyone if donor < n or row == 3 else even
                        part = true_genotypes(row, chances[row], people, weights[donor])
                        none, one, two = none + part[0], one + part[1], two + part[2]
            p, reads = s.posterior[version, donor], s.by_donor[donor]
            p[0], p[1], p[2] = none * reads[0], one * reads[1], two * reads[2]
            fraction, het = _expectation(p[0], p[1], p[2])
            new.fraction[version, site, donor], new.het[version, site, donor] = fraction, het
