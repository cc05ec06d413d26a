"""The priors of genotypes: equations 8, 13 and 42. The last axis is the copies of ALT."""

import numpy as np
from scipy.special import expit

from ambiscope.core.model import params
from tests.model.plain.calls import p_call
from tests.model.plain.grid import normalised

COPIES = np.array([0, 0.5, 1])
FITTED = np.array([[0, 1, 1], [1, 0, 1], [1, 1, 0], [1, 0, 1]], bool)  # of the table of weights


def population(p, eta):
    """g(p)."""
    h = eta * p * (1 - p)
    return np.stack([1 - p - h, 2 * h, p - h], axis=-1)


def stated(given):
    """The VCF's probabilities, and whether it gives any."""
    total = given.sum(axis=-1, keepdims=True, dtype=float)
    return given / np.maximum(total, 1), total[..., 0] > 0


def kept(given, calls):
    """k of REF and of ALT. `calls` is [site, REF | ALT], and 0 but at the best covered sites."""
    probability, known = stated(given)
    sites = known.any(axis=1)
    alt, n = (probability @ COPIES).sum(axis=1)[sites] / known.sum(axis=1)[sites], calls[sites]
    expected = n.sum(axis=1)[:, None] * np.column_stack([1 - alt, alt])
    weight = 1 / (n.sum(axis=1) + params.PSEUDO_COUNT)
    excess = weight[:, None] * (n - expected)
    x = np.maximum(excess.sum(axis=0) - 2 * np.sqrt((excess**2).sum(axis=0)), 0)
    return (weight @ expected + params.FEW) / (weight @ expected + params.FEW + x)


def frequency(given, k=(1, 1)):
    probability, known = stated(given)
    alt, n = (probability @ COPIES).sum(axis=1), known.sum(axis=1)
    alt = np.minimum(alt / k[1], n) if k[1] < 1 else np.maximum(n - (n - alt) / k[0], 0)
    overall = (alt.sum() + 0.5) / (n.sum() + 1)
    return (alt + overall) / (n + 1)


def outbred(given, k=(1, 1)):
    """η."""
    (probability, known), p = stated(given), frequency(given, k)
    expected = 2 * p * (1 - p) @ known.sum(axis=1)
    hets = probability[..., 1].sum() / min(k)
    return np.clip((1 + hets) / (1 + expected), params.WRONG_GENOTYPES, 1)


def starting_weights(wrong):
    near, far = wrong * (1 - params.OFF_BY_TWO), wrong * params.OFF_BY_TWO
    return np.array([[1, wrong / 2, far], [near, 1, near], [far, wrong / 2, 1], [1, 1, 1]])


def prior(given, g, weights):
    """Equation 8, for one donor. `g` is [site, copies]."""
    probability, known = stated(given)
    table = normalised(g[:, None] * weights + params.LEAST_FREQUENCY * np.eye(4, 3))
    return np.einsum("vr,vrc->vc", np.column_stack([probability, ~known]), table)


def pooled(calls, p):
    """From [site, REF | ALT]."""
    return (calls[:, 1] + params.PSEUDO_COUNT * p) / (calls.sum(axis=1) + params.PSEUDO_COUNT)


def not_genotyped(calls, ancestry, given, p, eta):
    """G of equation 13, in 254ths. `ancestry` has the genotyped donors first."""
    probability, known = stated(given)
    origins = np.column_stack([np.where(known, probability @ COPIES, p[:, None]), pooled(calls, p)])
    least = params.LEAST_FREQUENCY
    argument = np.clip(np.round(255 * origins @ ancestry) / 255, least, 1 - least)
    return np.ceil(254 * population(argument, eta))


def hybrid(one, other):
    """G of a child, in 255ths before rounding, from its parents' F."""
    neither, both = (1 - one) * (1 - other), one * other
    return 255 * np.stack([neither, 1 - neither - both, both], axis=-1)


def donor_log_likelihood(coefficients, given, g, calls, others, spread, share, error):
    """Equation 42, site by site."""
    level = expit(coefficients[0])
    error = error * params.MOST_SWAPS ** np.tanh(coefficients[1])
    weights = np.ones((4, 3))
    weights[FITTED] = np.exp(coefficients[2:])
    likelihood = 0
    for z, chance in zip(np.sqrt(3) * np.array([-1, 0, 1]), [1 / 6, 4 / 6, 1 / 6], strict=True):
        soup = np.clip(others + z * spread, 0, 1 - share)[:, None]
        source = level * soup + (1 - level + level * share) * COPIES
        ref, alt = (p_call(b, error, source) ** calls[:, [b]] for b in (0, 1))
        likelihood += chance * (prior(given, g, weights) * ref * alt).sum(axis=1)
    return np.log(likelihood)
