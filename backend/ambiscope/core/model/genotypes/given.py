"""Genotypes as the VCF gives them."""

import numpy as np

from ambiscope.base.arrays import F32, U8, Bool
from ambiscope.core.jit import float_kernel
from ambiscope.core.model.params import LEAST_FREQUENCY, MOST_SITES


def given_alleles(given: U8) -> tuple[F32, F32]:
    """[site, donor]: the ALT fraction and the chance of being heterozygous; NaN where unknown."""
    fraction, het = (np.empty(given.shape[:2], np.float32) for _ in range(2))
    _expect(given, fraction, het)
    return fraction, het


@float_kernel
def _expect(given: U8, fraction: F32, het: F32) -> None:
    for site in range(len(given)):
        for donor in range(given.shape[1]):
            none, one, two = given[site, donor, 0], given[site, donor, 1], given[site, donor, 2]
            total = np.float32(none) + one + two
            het[site, donor] = one / total
            fraction[site, donor] = (one / 2 + two) / total


def allele_frequency(fraction: F32) -> F32:
    """Per site, among the donors and one more who has the mean of all sites."""
    known, copies = (~np.isnan(fraction)).sum(axis=1), np.nansum(fraction, axis=1)
    mean = (copies.sum(dtype=np.float64) + 0.5) / (known.sum() + 1)
    return np.asarray((copies + mean) / (known + 1), np.float32)


def filled(fraction: F32, het: F32, frequency: F32) -> tuple[F32, F32]:
    """With Hardy and Weinberg's genotypes in place of the unknown ones."""
    unknown, f = np.isnan(fraction), frequency[:, None]
    return np.where(unknown, f, fraction), np.where(unknown, 2 * f * (1 - f), het)


def polymorphic(given: U8) -> Bool:
    """The sites at which the donors may differ: an unknown genotype may be anything."""
    differ = np.zeros(len(given), np.bool_)
    for first in range(0, len(given), MOST_SITES):  # a cohort's fractions would not fit at once
        fraction = given_alleles(given[first : first + MOST_SITES])[0].T.copy()
        alike = np.ptp(fraction, axis=0) <= 2 * LEAST_FREQUENCY
        differ[first : first + MOST_SITES] = ~alike & ~np.isnan(fraction).all(axis=0)
    return differ
