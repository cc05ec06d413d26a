"""The likelihood of one donor's pooled calls, given a prior of their genotypes."""

from typing import Any, NamedTuple

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, U8, Array
from ambiscope.core.jit import float_kernel
from ambiscope.core.model.genotypes.prior import FREE, ROWS, population, row_chances, true_genotypes
from ambiscope.core.model.params import MOST_SWAPS, OUT_OF_REACH, SITE_CAP

# Gauss and Hermite's three points, for a normal deviation.
_NODES, _NODE_WEIGHTS = np.sqrt(3) * np.arange(-1, 2), np.array([1, 4, 1]) / (2 * 3)


class DonorReads(NamedTuple):
    """At the best covered sites."""

    given: U8
    frequency: F32  # NaN for a learned donor
    outbred: float
    calls: I32  # [site, REF | ALT]
    others: F32  # the other donors' part of the soup's ALT fraction
    spread: F32  # the SD of the true soup's around that
    share: float  # of the soup
    error: float  # as the bases that are neither REF nor ALT show it

    def likelihood(self, coefficients: F64) -> tuple[Array, Array]:
        """Equation 42, per site and with its gradient. See `unpacked` for the coefficients."""
        (rho, swaps, weights), n = unpacked(coefficients), len(coefficients)
        out, error = np.zeros((len(self.calls), 1 + n)), self.error * swaps
        _weigh_sites(self, rho, error, weights, FREE, out)
        out[:, 1] *= rho * (1 - rho)
        out[:, 2] *= error * np.log(MOST_SWAPS) * (1 - np.tanh(coefficients[1]) ** 2)
        return out[:, 0], out[:, 1:]

    def discordance(self, weights: F64) -> tuple[float, float]:
        """The share of the known genotypes that is wrong; and that over a stranger's share."""
        wrong, strangers, known = counts = np.zeros((3, 3))
        _count_wrong(self.given, self.frequency, self.outbred, weights, counts)
        rows = np.array([[1, 1, 1], [0, 1, 1], [1, 1, 0]])  # calls may be lost to one homozygote
        ratios = (rows @ wrong + 1) / (rows @ strangers + 1)
        return wrong.sum() / max(known.sum(), 1), ratios.min()


def unpacked(coefficients: F64) -> tuple[float, float, F64]:
    """Rho; how much commoner a swap of REF and ALT is than another error; and the weights."""
    weights = np.ones(FREE.shape)
    weights[FREE] = np.exp(coefficients[2:].clip(-OUT_OF_REACH, OUT_OF_REACH))
    return (1 + np.tanh(coefficients[0] / 2)) / 2, MOST_SWAPS ** np.tanh(coefficients[1]), weights


@float_kernel
def _weigh_sites(r: Any, rho: float, error: float, weights: F64, free: Array, out: F64) -> None:
    """`out` is [site, log likelihood | its gradient in rho | in the error | in the log weights]."""
    terms, true = np.empty((3, len(_NODES), 3)), np.empty((ROWS, 3))
    reads = np.empty(3)
    for site in range(len(out)):
        worth = min(1, SITE_CAP / (r.calls[site, 0] + r.calls[site, 1]))
        ref, alt, top = worth * r.calls[site, 0], worth * r.calls[site, 1], -np.inf
        nodes = range(len(_NODES)) if r.spread[site] else range(1, 2)
        for node in nodes:
            others = min(max(r.others[site] + _NODES[node] * r.spread[site], 0), 1 - r.share)
            for copies in range(3):
                foreign = others - (1 - r.share) * copies / 2
                fraction = copies / 2 + rho * foreign
                p = error + (1 - 2 * error) * fraction
                slope, log = alt / p - ref / (1 - p), alt * np.log(p) + ref * np.log(1 - p)
                terms[0, node, copies], top = log, max(top, log)
                terms[1, node, copies] = slope * (1 - 2 * error) * foreign
                terms[2, node, copies] = slope * (1 - 2 * fraction)
        chances, anyone = row_chances(r.given[site]), population(r.frequency[site], r.outbred)
        for row in range(ROWS):
            true[row, 0], true[row, 1], true[row, 2] = true_genotypes(
                row, chances[row], anyone, weights
            )
        total, column = 0.0, 3
        for copies in range(3):
            reads[copies] = 0
            prior = true[0, copies] + true[1, copies] + true[2, copies] + true[3, copies]
            for node in nodes:
                part = _NODE_WEIGHTS[node] * np.exp(terms[0, node, copies] - top)
                reads[copies] += part
                total += prior * part
                out[site, 1] += prior * part * terms[1, node, copies]
                out[site, 2] += prior * part * terms[2, node, copies]
        for row in range(ROWS):
            mean = true[row, 0] * reads[0] + true[row, 1] * reads[1] + true[row, 2] * reads[2]
            mean /= true[row, 0] + true[row, 1] + true[row, 2] + 1e-300
            for copies in range(3):
                if free[row, copies]:
                    out[site, column] = true[row, copies] * (reads[copies] - mean)
                    column += 1
        for column in range(1, out.shape[1]):
            out[site, column] /= total
        out[site, 0] = top + np.log(total)


@float_kernel
def _count_wrong(given: U8, frequency: F32, outbred: float, weights: F64, out: F64) -> None:
    """`out` is [wrong | wrong if they were a stranger's | known, given genotype]."""
    for site in range(len(given)):
        chances, anyone = row_chances(given[site]), population(frequency[site], outbred)
        for row in range(3):
            out[0, row] += chances[row] - true_genotypes(row, chances[row], anyone, weights)[row]
            out[1, row] += chances[row] * (1 - anyone[row])
            out[2, row] += chances[row]
