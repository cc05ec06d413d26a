"""Genotypes and leaky sites: equations 6 and 8 to 11. The last axis is the copies of ALT."""

import numpy as np

from ambiscope.core.model import params
from tests.model.plain.calls import p_call
from tests.model.plain.grid import RHO, normalised

COPIES = np.array([0, 0.5, 1])


def hardy_weinberg(p):
    return np.stack([(1 - p) ** 2, 2 * p * (1 - p), p**2], axis=-1)


def stated(given):
    """The VCF's probabilities, and whether it gives any."""
    total = given.sum(axis=-1, keepdims=True, dtype=float)
    return given / np.maximum(total, 1), total[..., 0] > 0


def frequency(given):
    probability, known = stated(given)
    fraction = probability @ COPIES
    overall = (fraction.sum() + 0.5) / (known.sum() + 1)
    return (fraction.sum(axis=1) + overall) / (known.sum(axis=1) + 1)


def prior(given, alt_frequency, wrong):
    """Equation 8, for one donor."""
    probability, known = stated(given)
    h, o = hardy_weinberg(alt_frequency), params.OFF_BY_TWO
    r0, r1, r2 = (probability / (h + params.LEAST_FREQUENCY)).T
    mistaken = h * np.stack([(1 - o) * r1 + o * r2, (r0 + r2) / 2, (1 - o) * r1 + o * r0], axis=1)
    return normalised(np.where(known[:, None], (1 - wrong) * probability + wrong * mistaken, h))


def member_evidence(calls, rho, fraction, soup_share, donor):
    """log l[d,c] of equation 9 at every site, for one member with one ρ for each modality."""
    site, ambient = calls.site.to_numpy(), rho[calls.modality][:, None]
    others = np.maximum(0, fraction[site] @ soup_share - soup_share[donor] * fraction[site, donor])
    source = ambient * others[:, None] + (1 - ambient + ambient * soup_share[donor]) * COPIES
    each = p_call(calls.allele.to_numpy()[:, None], calls.error.to_numpy()[:, None], source)
    evidence = np.zeros((len(fraction), 3))
    np.add.at(evidence, site, np.log(each))
    return np.maximum(evidence - evidence.max(axis=1, keepdims=True), np.log(params.LEAST_ODDS))


def wrong_share_posterior(given, alt_frequency, evidence):
    """The log posterior of one donor's share of wrong genotypes, on the grid."""
    likelihood = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    fits = [np.log((prior(given, alt_frequency, w) * likelihood).sum(axis=1)).sum() for w in RHO]
    return np.array(fits) - RHO / params.WRONG_GENOTYPES


def own_fraction(genotype, h, y):
    """Equation 6."""
    r = params.USUAL_RHO
    w0 = genotype[..., 0] * r**y * (2 - r) ** (h - y)
    w1 = genotype[..., 1]
    w2 = genotype[..., 2] * (2 - r) ** y * r ** (h - y)
    return (w1 / 2 + w2) / (w0 + w1 + w2)


def leak_margin(calls, held_out, given, rho, soup, n_sites):
    """Equation 11: by how much the best leak beats the other models at each site.

    The arguments but the last have a row for each of the members' calls.
    """
    allele, error = calls.allele.to_numpy(), calls.error.to_numpy()
    own = own_fraction(held_out, calls.h.to_numpy(), calls.y.to_numpy())
    probability, known = stated(given)
    overruled = known & (abs(held_out @ COPIES - probability @ COPIES) > 0.25)
    doubted = np.where(overruled, probability @ COPIES, own)

    def mixed(f, ambient):
        return (1 - ambient) * p_call(allele, error, f) + ambient * p_call(allele, error, soup)

    def best(models):
        return np.max([np.bincount(calls.site, np.log(p), n_sites) for p in models], axis=0)

    steps = params.LEAK_STEP ** np.arange(1, params.LEAK_LEVELS + 1)
    sound = [mixed(own, z * rho / (z * rho + 1 - rho)) for z in (1, *steps)]
    leaks = [(1 - 1 / z) * mixed(doubted, rho) + (allele == b) / z for z in steps for b in (0, 1)]
    enough = np.bincount(calls.site, minlength=n_sites) > 2 * params.LEAK_LEVELS
    return np.where(enough, best(leaks) - best(sound), -np.inf)
