"""The allele likelihood of droplets under given donors, relative to that of pure soup."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, Array
from ambiscope.core.jit import float_kernel, inline, kernel
from ambiscope.core.log_sums import NOTHING, log_add, log_mean
from ambiscope.core.model.alleles.base_calls import BaseCalls
from ambiscope.core.model.alleles.histogram import BINS, COARSE_TERMS, TERMS, mixture_curve
from ambiscope.core.model.alleles.ratios import (
    AlleleModel,
    call_lines,
    molecule_lines,
    ratios_by_gene,
    ratios_of,
)
from ambiscope.core.model.params import BALANCE_LEVELS, BALANCE_SD, MOST_STEPS, OUT_OF_REACH
from ambiscope.core.model.rho.grid import coarse, normalised
from ambiscope.core.threads import map_rows

# The second donor's share of a doublet's own molecules, and its prior.
_Z = np.arange(BALANCE_LEVELS) - BALANCE_LEVELS // 2
BALANCES = 1 / (1 + np.exp(-BALANCE_SD * _Z))
BALANCE_PRIOR = normalised(np.append(-(_Z**2) / 2, 0))  # the last is a balance for each gene
_LARGER = np.float32(1 / BALANCES[1] - 1)  # times the smaller cell, in a very uneven doublet
# The rows' starts, their calls, the first and last row to do, and room for a row's lines.
_Rows = tuple[I64, Array, int, int, F32]
# The prior of rho in a singlet and in a doublet. Each is one for all, or by droplet and modality.
RhoPriors = tuple[F32, F32]
_BLOCK = 64  # calls whose product stays in range


def _by_row(
    work: Callable[..., None], found: BaseCalls, model: AlleleModel, threads: int, *rest: Any
) -> Array:
    """Run a kernel over all rows. The last of `rest` is its result, [row, ...]."""
    longest = int(np.diff(found.start).max(initial=0)) + 1
    calls = found.by_allele if len(model.soup) > found.n_sites else found.calls

    def piece(first: int, last: int) -> None:
        lines = np.empty((longest, 2), np.float32)
        work((found.start, calls, first, last, lines), model, *rest)

    map_rows(piece, found.start, threads)
    return np.reshape(rest[-1], (*found.n_molecules.shape, *rest[-1].shape[1:]))


def screen(found: BaseCalls, model: AlleleModel, threads: int, beside: I32 | None = None) -> F32:
    """[droplet, modality, donor]: a quick log likelihood of every donor, as if half were soup.

    `beside` is each droplet's larger cell, which then makes most of its molecules.
    """
    scores = np.zeros((found.n_molecules.size, model.fraction.shape[1]), np.float32)
    larger = np.full(len(found.n_molecules), -1, np.int32) if beside is None else beside.copy()
    return _by_row(_screen, found, model, threads, larger, scores)


def marginals(
    found: BaseCalls, model: AlleleModel, donors: I32, places: I32, priors: RhoPriors, threads: int
) -> F32:
    """Equation 16, as [droplet, modality, hypothesis], with rho integrated out.

    `places` is [droplet, hypothesis, 2], into the droplet's row of `donors`, with -1 for nobody.
    """
    out = np.full((found.n_molecules.size, places.shape[1]), -np.inf, np.float32)
    out[:, 0], shape = 0, (len(out), COARSE_TERMS.shape[1])
    one, two = (np.resize(coarse(prior), shape) for prior in priors)
    places = np.ascontiguousarray(places)
    return _by_row(_marginals, found, model, threads, donors, places, one, two, out)


def curves(found: BaseCalls, model: AlleleModel, donors: I32, threads: int) -> F32:
    """Equation 1, as [droplet, modality, grid cell]. A singlet's second donor is -1."""
    return mixed_curves(found, model, donors[:, None], np.ones((len(donors), 1)), None, threads)


def mixed_curves(
    found: BaseCalls, model: AlleleModel, donors: I32, chances: F64, prior: F32 | None, threads: int
) -> F32:
    """The same over several identities [droplet, identity]. Nobody's curve is flat.

    If these calls helped to find the `chances`, then `prior` is that of rho at the time: one for
    all, or by droplet and modality. What they said is then taken out of the chances.
    """
    out = np.zeros((found.n_molecules.size, TERMS.shape[1]), np.float32)
    priors = out[:0] if prior is None else np.ascontiguousarray(prior).reshape(-1, out.shape[1])
    donors = np.ascontiguousarray(donors)
    return _by_row(_curves, found, model, threads, donors, chances, priors, out)


def maximum_likelihood(found: BaseCalls, model: AlleleModel, donors: I32, threads: int) -> F64:
    """[droplet, modality]: the ambimux paper's estimate, in which a doublet is even."""
    return _by_row(_maxima, found, model, threads, donors, np.zeros(found.n_molecules.size))


@float_kernel
def _screen(rows: _Rows, a: AlleleModel, beside: I32, scores: F32) -> None:
    start, calls, first, last, lines = rows
    fraction, held_out = a.fraction, a.held_out
    product = np.empty(scores.shape[1])
    for row in range(first, last):
        member, larger = a.member_of[row // len(a.error)], beside[row // len(a.error)]
        begin = start[row]
        call_lines(calls, a, row, begin, start[row + 1], lines)
        for block in range(begin, start[row + 1], _BLOCK):
            end, of_member = min(block + _BLOCK, start[row + 1]), 1.0
            for donor in range(len(product)):
                product[donor] = 1
            for index in range(block, end):
                site = calls[index].site
                at_zero, slope = lines[index - begin, 0], lines[index - begin, 1]
                if larger >= 0:
                    own = held_out[index, 0] if larger == member else fraction[site, larger]
                    at_zero += _LARGER * (at_zero + slope * own)
                at_zero += np.float32(1)
                for donor in range(len(product)):
                    product[donor] *= at_zero + slope * fraction[site, donor]
                if member >= 0:
                    of_member *= at_zero + slope * held_out[index, 0]
            if member >= 0:
                product[member] = of_member
            for donor in range(len(product)):
                scores[row, donor] += math.log(product[donor]) - math.log(2) * (end - block)


@kernel
def _marginals(
    rows: _Rows, a: AlleleModel, donors: I32, places: I32, if_one: F32, if_two: F32, out: F32
) -> None:
    (start, calls, first, last, lines), terms = rows, COARSE_TERMS
    histogram, curve = np.zeros(BINS, np.float32), np.zeros(terms.shape[1], np.float32)
    x = np.empty((donors.shape[1] + 1, len(lines)), np.float32)
    by_balance = np.empty(len(BALANCE_PRIOR), np.float32)
    for row in range(first, last):
        droplet, begin, end = row // len(a.error), start[row], start[row + 1]
        n = end - begin  # not 0, for which numba would compile the curve a second time
        if max(donors[droplet]) < 0:  # numba imports SciPy to load an array's own max
            continue
        molecule_lines(calls, a, row, begin, end, lines)
        for place, donor in enumerate(donors[droplet]):
            if donor >= 0:
                n = ratios_of(calls, a, row, begin, end, lines, donor, x[place])
        best = -math.inf
        for hypothesis in range(1, places.shape[1]):
            one, other = places[droplet, hypothesis, 0], places[droplet, hypothesis, 1]
            if one >= 0 and other < 0:
                mixture_curve(x[one], x[one], 0.0, n, terms, histogram, curve)
                out[row, hypothesis] = log_mean(curve, if_one[row])
            elif one >= 0:
                before = out[row, 1 + one]  # the singlets follow the empty droplet, by place
                _fill(by_balance, NOTHING)
                for level in range(len(BALANCES)):
                    mixture_curve(x[one], x[other], BALANCES[level], n, terms, histogram, curve)
                    by_balance[level] = value = log_mean(curve, if_two[row])
                    best = max(best, value)
                    # The likelihood is concave in the balance, so it falls at least as fast again.
                    if value < before and 2 * value - before < best - OUT_OF_REACH / 2:
                        break
                    before = value
                if by_balance[len(BALANCES) // 2] > best - OUT_OF_REACH:
                    ratios_by_gene(calls, begin, end, x[one], x[other], x[-1])
                    mixture_curve(x[-1], x[-1], 0.0, n, terms, histogram, curve)
                    by_balance[-1] = log_mean(curve, if_two[row])
                out[row, hypothesis] = log_mean(by_balance, BALANCE_PRIOR)
            best = max(best, out[row, hypothesis])


@kernel
def _curves(rows: _Rows, a: AlleleModel, donors: I32, chances: F64, priors: F32, out: F32) -> None:
    start, calls, first, last, lines = rows
    curve, part = np.empty(TERMS.shape[1], np.float32), np.empty(TERMS.shape[1], np.float32)
    scratch = np.empty((3, len(lines)), np.float32), np.zeros(BINS, np.float32), part
    for row in range(first, last):
        droplet = row // len(a.error)
        if donors[droplet, 0, 0] < 0:
            continue
        molecule_lines(calls, a, row, start[row], start[row + 1], lines)
        _fill(out[row], NOTHING)
        for place in range(chances.shape[1]):
            chance = chances[droplet, place]
            if chance:
                one, other = donors[droplet, place, 0], donors[droplet, place, 1]
                _curve(rows, a, row, one, other, scratch, curve)
                said = log_mean(curve, priors[row % len(priors)]) if len(priors) else 0
                log_add(out[row], curve, math.log(chance) - said)


@inline
def _fill(values: F32, value: np.float32) -> None:
    """numba takes far longer to compile an assignment to a slice."""
    for index in range(len(values)):
        values[index] = value


@inline
def _curve(
    rows: _Rows, a: AlleleModel, row: int, one: int, other: int, scratch: Any, out: F32
) -> None:
    (start, calls, _, _, lines), (x, histogram, part) = rows, scratch
    n = ratios_of(calls, a, row, start[row], start[row + 1], lines, one, x[0]) if one >= 0 else 0
    if other < 0:
        mixture_curve(x[0], x[0], 0.0, n, TERMS, histogram, out)
        return
    ratios_of(calls, a, row, start[row], start[row + 1], lines, other, x[1])
    ratios_by_gene(calls, start[row], start[row + 1], x[0], x[1], x[2])
    _fill(out, NOTHING)
    for level in range(len(BALANCE_PRIOR)):
        if level < len(BALANCES):
            mixture_curve(x[0], x[1], BALANCES[level], n, TERMS, histogram, part)
        else:
            mixture_curve(x[2], x[2], 0.0, n, TERMS, histogram, part)
        log_add(out, part, math.log(BALANCE_PRIOR[level]))


@float_kernel
def _maxima(rows: _Rows, a: AlleleModel, donors: I32, out: F64) -> None:
    start, calls, first, last, lines = rows
    x = np.empty((2, len(lines)), np.float32)
    for row in range(first, last):
        one, other = donors[row // len(a.error), 0], donors[row // len(a.error), 1]
        molecule_lines(calls, a, row, start[row], start[row + 1], lines)
        n = ratios_of(calls, a, row, start[row], start[row + 1], lines, one, x[0])
        if other >= 0:
            ratios_of(calls, a, row, start[row], start[row + 1], lines, other, x[1])
            for molecule in range(n):
                x[0, molecule] = (x[0, molecule] + x[1, molecule]) / 2
        # Newton's method, kept inside a bracket of the root of the concave likelihood's slope.
        low, high, rho = 0.0, 1.0, 0.5
        for _ in range(MOST_STEPS):
            slope, curvature = 0.0, 1e-12
            for molecule in range(n):
                term = (1.0 - x[0, molecule]) / (x[0, molecule] + rho * (1.0 - x[0, molecule]))
                slope += term
                curvature += term * term
            low, high = (rho, high) if slope > 0 else (low, rho)
            proposal, previous = rho + slope / curvature, rho
            rho = proposal if low <= proposal <= high else (low + high) / 2
            if abs(rho - previous) < 1e-7:
                break
        out[row] = rho
