"""What one site's calls say, given the genotypes, of a leak there and of the soup."""

import math
from typing import NamedTuple

from ambiscope.base.arrays import F32, F64, I32, U8, Array
from ambiscope.core.jit import float_step, inline
from ambiscope.core.model.alleles.ratios import after_history
from ambiscope.core.model.params import DECISIVE, LEAK_LEVELS, LEAK_STEP, SITE_CAP

_BLOCK = 32  # calls whose product stays in range


class RowFacts(NamedTuple):
    """Per row of the base calls."""

    donor: I32  # whose singlet the droplet is, or -1
    weight: F32  # the chance that it is
    modality: U8
    rho: F32
    expected: F32  # rho without the row's own alleles


@inline
def base_probability(allele: int, fraction: float, error: float) -> float:
    """Equation 2."""
    return error + (1 - 2 * error) * (1 - fraction + allele * (2 * fraction - 1))


@float_step
def leaks(
    calls: Array, rows: RowFacts, held_out: F32, given: F64, errors: F32, soup: float, odds: F64
) -> bool:
    """Equation 11: whether one allele leaks into every donor's cells.

    `odds` is room for [product | log, level, leak of REF | of ALT | rich soup].
    """
    for level in range(LEAK_LEVELS):
        for kind in range(3):
            odds[0, level, kind], odds[1, level, kind] = 1, 0
    for index in range(len(calls)):
        call = calls[index]
        donor = rows.donor[call.row]
        if donor >= 0:
            error, rho = errors[rows.modality[call.row], call.quality], rows.rho[call.row]
            fraction = after_history(held_out[index, 0], held_out[index, 1], call.history)
            # A large leak passes for wrong genotypes, so it is tried on the given ones.
            corrected = abs(given[donor] - held_out[index, 0]) > 1 / 4
            as_given = base_probability(call.allele, given[donor] if corrected else fraction, error)
            own = base_probability(call.allele, fraction, error)
            ambient = base_probability(call.allele, soup, error)
            plain = as_given + rho * (ambient - as_given)
            inverse = 1 / (own + rho * (ambient - own))
            step = 1.0
            for level in range(LEAK_LEVELS):
                step *= LEAK_STEP
                rich = step * rho / (step * rho + 1 - rho)
                odds[0, level, 0] *= (plain + (1 - call.allele - plain) / step) * inverse
                odds[0, level, 1] *= (plain + (call.allele - plain) / step) * inverse
                odds[0, level, 2] *= (own + rich * (ambient - own)) * inverse
        if (index + 1) % _BLOCK == 0 or index + 1 == len(calls):
            for level in range(LEAK_LEVELS):
                for kind in range(3):
                    odds[1, level, kind] += math.log(odds[0, level, kind])
                    odds[0, level, kind] = 1
    leak = sound = 0.0
    for level in range(LEAK_LEVELS):
        leak, sound = max(leak, odds[1, level, 0], odds[1, level, 1]), max(sound, odds[1, level, 2])
    return leak > sound + DECISIVE


@float_step
def soup_in_cells(
    calls: Array,
    rows: RowFacts,
    held_out: F32,
    errors: F32,
    soup: float,
    n_genotyped: int,
    allele: int,
) -> tuple[float, float]:
    """For equation 12: the precision of the soup's ALT fraction, and that fraction times it.

    A learned donor's cells are left out, since the error of their genotypes would swamp it.
    An `allele` other than -1 leaves out the calls of the other.
    """
    precision = weighted = 0.0
    for index in range(len(calls)):
        call = calls[index]
        if 0 <= rows.donor[call.row] < n_genotyped and call.allele != 1 - allele:
            own, rho = held_out[index, 0], rows.expected[call.row]
            error = errors[rows.modality[call.row], call.quality]
            mixed = base_probability(1, own + rho * (soup - own), error)
            weight = rho / (mixed * (1 - mixed) + 1 / SITE_CAP)
            precision += weight * rho
            weighted += weight * (call.allele - mixed + rho * soup)
    cap = SITE_CAP / (SITE_CAP + len(calls))
    return cap * precision, cap * weighted
