"""The alleles' likelihood of one droplet and modality: equations 1, 4, 5, 7, 16 and 41."""

import numpy as np
from scipy.special import expit, logsumexp

from ambiscope.core.model.params import BALANCE_SD, LEAST_CONTRAST, OUTLIER_SHARE
from tests.model.plain.calls import p_call
from tests.model.plain.genotype_priors import COPIES
from tests.model.plain.genotypes import own_fraction
from tests.model.plain.grid import moments, normalised, updated

MANY_CALLS = 17
LEAST_RATIO, MOST_RATIO = 2.0**-20, 2.0**12
STEPS = np.arange(-3, 4)
BALANCE, P_BALANCE = expit(BALANCE_SD * STEPS), normalised(np.exp(-(np.append(STEPS, 0) ** 2) / 2))


def ratios(calls, genotype, soup_share):
    """x[molecule, donor] of equation 7. `genotype` is [call, donor, copies]."""
    allele, error, h, y = (calls[c].to_numpy()[:, None] for c in ("allele", "error", "h", "y"))
    _, first, molecule = np.unique(calls.molecule, return_index=True, return_inverse=True)

    def over_calls(fraction):
        product = np.ones((len(first), fraction.shape[1]))
        np.multiply.at(product, molecule, p_call(allele, error, fraction))
        return product

    fraction = genotype @ COPIES
    one_donor = over_calls(fraction) @ soup_share  # (5)
    any_donors = over_calls(fraction @ soup_share[:, None])[:, 0]  # (4)
    ambient = np.where(calls.length.to_numpy()[first] >= MANY_CALLS, any_donors, one_donor)
    return over_calls(own_fraction(genotype, h, y)) / ambient[:, None]


def leanings(calls):
    """a of equation 41, by molecule, from all calls at the sites in use."""
    last = calls.groupby("molecule").last()
    f = own_fraction(np.array([0.25, 0.5, 0.25]), last.h.to_numpy(), last.y.to_numpy())
    return (2 * last.allele - 1) * (f - 0.5)


def curve(x, i, j, rho, leaning=None):
    """The log of equation 1. In a singlet j is -1, and a doublet needs the `leanings`."""

    def log_likelihood(own):
        return np.log(np.outer(1 - rho, own.clip(LEAST_RATIO, MOST_RATIO)) + rho[:, None]).sum(1)

    if j < 0:
        return log_likelihood(x[:, i])
    each = [log_likelihood((1 - beta) * x[:, i] + beta * x[:, j]) for beta in BALANCE]
    each.append(log_likelihood((x[:, i] + x[:, j]) / 2 + leaning * abs(x[:, i] - x[:, j])))  # (41)
    return logsumexp(each, b=P_BALANCE[:, None], axis=0)


def log_marginal(curves, priors):
    """Equation 16. Both are [modality, grid cell]."""
    return logsumexp(curves, b=priors, axis=1).sum()


def alleles_curve(by_identity, posterior, unfitted, prior, c, tau):
    """From each identity's log L."""
    chances, logs = np.append(posterior, unfitted), np.vstack([by_identity, 0 * prior])
    chances *= chances > OUTLIER_SHARE**2 * chances.max()
    integrals = logsumexp(logs, b=prior, axis=1, keepdims=True)
    mixed = logsumexp(logs - integrals, b=chances[:, None], axis=0)
    v = moments(updated(1, mixed))[1]
    return mixed * c**2 / (c**2 + LEAST_CONTRAST**2) * v / (v + tau**2)
