"""How much likelier each of a droplet's molecules is under a donor than under the soup."""

from typing import Any, NamedTuple

import numpy as np

from ambiscope.base.arrays import F32, I32, Array
from ambiscope.core.jit import float_step, inline
from ambiscope.core.model.alleles.base_calls import ENDS_MOLECULE, HISTORY, REDUNDANT
from ambiscope.core.model.params import LEAST_ODDS, USUAL_RHO

LEFT_OUT = np.float32(-1)
_N, _ALT = np.divmod(np.arange(HISTORY**2), HISTORY)
# By history: the earlier calls' likelihood under each homozygote, over that under a heterozygote.
_IF_REF = (USUAL_RHO**_ALT * (2 - USUAL_RHO) ** (_N - _ALT)).astype(np.float32)
_IF_ALT = (USUAL_RHO ** (_N - _ALT) * (2 - USUAL_RHO) ** _ALT).astype(np.float32)
_LEAST, _HALF, _ONE = np.float32(LEAST_ODDS), np.float32(0.5), np.float32(1)


class AlleleModel(NamedTuple):
    """What the donors and the soup are expected to show.

    The sites may stand twice: as a REF call sees them, and then as an ALT call does.
    """

    fraction: F32  # [site, donor]: of ALT
    het: F32  # [site, donor]: the probability of being heterozygous
    soup: F32  # per site: the fraction of ALT, or LEFT_OUT
    soup_share: F32  # per donor
    error: F32  # [modality, Phred]
    member_of: I32  # per droplet: the donor whose genotypes it helped to learn, or -1
    held_out: F32  # [call, 2]: that donor's `fraction` and `het` without this droplet
    parents: I32  # [donor, 2]: of a hybrid, else -1
    dependent: bool = True  # false: every call stands alone, as in the ambimux paper


@inline
def after_history(fraction: Any, het: Any, history: int) -> Any:
    """Equation 6: the ALT fraction of a cell's next molecule at a site that it has shown before."""
    if not history:
        return fraction
    # The homozygotes are differences, whose last digit a long history would magnify.
    none, two = _ONE - fraction - het * _HALF, fraction - het * _HALF
    none, two = max(none, _LEAST) * _IF_REF[history], max(two, _LEAST) * _IF_ALT[history]
    return (het * _HALF + two) / (none + het + two)


@float_step
def call_lines(calls: Array, a: AlleleModel, row: int, begin: int, end: int, lines: F32) -> None:
    """Each call's likelihood over the soup's, as a line in the own ALT fraction."""
    member, modality = a.member_of[row // len(a.error)], row % len(a.error)
    fraction, soups, held_out, errors = a.fraction, a.soup, a.held_out, a.error
    share = a.soup_share[member]
    for index in range(begin, end):
        call = calls[index]
        soup, error = soups[call.site], errors[modality, call.quality]
        if soup == LEFT_OUT or (a.dependent and call.flags & REDUNDANT):
            lines[index - begin, 0], lines[index - begin, 1] = 1, 0
            continue
        if member >= 0:
            soup += share * (held_out[index, 0] - fraction[call.site, member])
        slope = (_ONE - error - error) * np.float32(2 * call.allele - 1)
        at_zero = _HALF * (_ONE - slope)
        scale = _ONE / (at_zero + slope * soup)
        lines[index - begin, 0], lines[index - begin, 1] = at_zero * scale, slope * scale


@float_step
def molecule_lines(
    calls: Array, a: AlleleModel, row: int, begin: int, end: int, lines: F32
) -> None:
    """Equation 5: the same, but with all calls of an ambient molecule from one donor."""
    call_lines(calls, a, row, begin, end, lines)
    if not a.dependent:
        return
    member, fraction, held_out = a.member_of[row // len(a.error)], a.fraction, a.held_out
    shares, first = a.soup_share, begin
    by_donor = np.empty(len(shares), np.float32)
    for last in range(begin, end):
        if not calls[last].flags & ENDS_MOLECULE:
            continue
        if 0 < last - first < HISTORY:  # more calls could overflow
            for donor in range(len(shares)):
                by_donor[donor] = shares[donor]
            of_member = shares[member]
            for index in range(first, last + 1):
                at_zero, slope = lines[index - begin, 0], lines[index - begin, 1]
                site = calls[index].site
                for donor in range(len(shares)):
                    by_donor[donor] *= at_zero + slope * fraction[site, donor]
                if member >= 0:
                    of_member *= at_zero + slope * held_out[index, 0]
            if member >= 0:
                by_donor[member] = of_member
            total = np.float32(1e-20)
            for donor in range(len(shares)):
                total += by_donor[donor]
            lines[last - begin, 0] /= total
            lines[last - begin, 1] /= total
        first = last + 1


@float_step
def ratios_of(
    calls: Array, a: AlleleModel, row: int, begin: int, end: int, lines: F32, donor: Any, out: F32
) -> int:
    """Equation 7 for each molecule of a row; returns their number."""
    one, other = a.parents[donor, 0], a.parents[donor, 1]
    if min(one, other) < 0:
        return _ratios(calls, a, row, begin, end, lines, donor, out)
    # A hybrid's molecule is of one parent's chromosome at all of its sites.
    second = np.empty(len(out), np.float32)
    _ratios(calls, a, row, begin, end, lines, other, second)
    n = _ratios(calls, a, row, begin, end, lines, one, out)
    for molecule in range(n):
        out[molecule] = (out[molecule] + second[molecule]) * _HALF
    return n


@float_step
def _ratios(
    calls: Array, a: AlleleModel, row: int, begin: int, end: int, lines: F32, donor: Any, out: F32
) -> int:
    fraction, hets, held_out = a.fraction, a.het, a.held_out
    n, ratio, is_member = 0, _ONE, donor == a.member_of[row // len(a.error)]
    for index in range(begin, end):
        call = calls[index]
        own = held_out[index, 0] if is_member else fraction[call.site, donor]
        if call.history and a.dependent:
            het = held_out[index, 1] if is_member else hets[call.site, donor]
            own = after_history(own, het, call.history)
        ratio *= lines[index - begin, 0] + lines[index - begin, 1] * own
        out[n] = ratio
        ends = call.flags & ENDS_MOLECULE
        n += ends
        ratio = _ONE if ends else min(ratio, np.float32(1e20))
    return n


@float_step
def ratios_by_gene(calls: Array, begin: int, end: int, one: F32, other: F32, out: F32) -> None:
    """Equation 41: a doublet's ratios if each site is of either cell, or of both."""
    n = 0
    for index in range(begin, end):
        call = calls[index]
        if call.flags & ENDS_MOLECULE:
            lean = (after_history(_HALF, _HALF, call.history) - _HALF) * (2 * call.allele - 1)
            out[n] = (one[n] + other[n]) * _HALF + lean * abs(one[n] - other[n])
            n += 1
