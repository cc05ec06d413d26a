"""Genotypes and leaky sites: equations 6 and 9 to 11. The last axis is the copies of ALT."""

import numpy as np

from ambiscope.core.model import params
from tests.model.plain.calls import p_call
from tests.model.plain.genotype_priors import COPIES, stated


def member_evidence(calls, rho, soup, fraction, soup_share, donor, het, chance):
    """log l[d,c] of equation 9 at every site, for one member with one ρ for each modality."""
    site, ambient = calls.site.to_numpy(), rho[calls.modality][:, None]
    others = soup[site] - soup_share[donor] * fraction[site, donor]
    others = others.clip(0, 1 - soup_share[donor])
    source = ambient * others[:, None] + (1 - ambient + ambient * soup_share[donor]) * COPIES
    each = p_call(calls.allele.to_numpy()[:, None], calls.error.to_numpy()[:, None], source)
    evidence = np.zeros((len(fraction), 3))
    np.add.at(evidence, site, np.log(each))
    own = np.exp(evidence - evidence.max(axis=1, keepdims=True))
    f, h = fraction[:, donor], het[:, donor]
    mean = (own * np.column_stack([1 - f - h / 2, h, f - h / 2])).sum(axis=1, keepdims=True)
    return np.log(np.maximum(chance * own + (1 - chance) * mean, params.LEAST_ODDS))


def own_fraction(genotype, h, y):
    """Equation 6."""
    r, (none, w1, two) = params.USUAL_RHO, np.moveaxis(genotype, -1, 0)
    w0 = np.maximum(none, params.LEAST_ODDS) * r**y * (2 - r) ** (h - y)
    w2 = np.maximum(two, params.LEAST_ODDS) * (2 - r) ** y * r ** (h - y)
    return np.where(h > 0, (w1 / 2 + w2) / (w0 + w1 + w2), genotype @ COPIES)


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
