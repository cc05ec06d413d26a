"""The genotypes before any cell is seen: as the VCF gives them, or from whom a donor resembles."""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, Self

import numpy as np

from ambiscope.base import spill
from ambiscope.base.arrays import F32, F64, I32, I64, U8, Array, Bool
from ambiscope.base.counts import CERTAIN
from ambiscope.core.jit import inline, lean_float_kernel
from ambiscope.core.model.params import (
    BLOCK_GENOTYPES,
    FEW,
    LEAST_FREQUENCY,
    LEAST_ODDS,
    OFF_BY_TWO,
    PSEUDO_COUNT,
    WRONG_GENOTYPES,
)

# A table of weights has a row for each given genotype and for none, and a column for each true one.
ROWS = 4
FREE = ~np.eye(3, dtype=np.bool_)[[0, 1, 2, 1]]  # the others are 1


class GenotypePrior(NamedTuple):
    given: U8  # [site, donor, copies], of the genotyped; zero where unknown
    n_genotyped: int
    frequency: F32  # per site: of ALT, among people like the donors
    outbred: float  # their heterozygotes, as a share of those in a population that mates at random
    weights: F64  # [donor, row, copies]: how the true genotypes depart from the given ones
    ancestry: F32  # [donor, genotyped donor | pooled reads]: whose alleles theirs are copies of
    parents: I32  # [donor, 2]: of a learned hybrid of two other donors, else -1

    @classmethod
    def of(cls, given: U8, seen: tuple[I64, I32] | None = None) -> Self:
        """With a column for the ungenotyped donor. `seen` is some sites, and the calls there."""
        (known, copies, het), n = _sums_over_donors(given), given.shape[1]
        # A VCF with unknown calls and no 0/0 is merged from files that list only variants.
        lists_ref = any((given[sites, :, 0] > CERTAIN / 2).any() for sites in site_blocks(given))
        counted = known.astype(np.int64) if lists_ref else np.full(len(given), n)
        kept = 1.0
        if seen and n:
            copies, kept = _before_loss(copies, counted, *seen)
        mean = (copies.sum(dtype=np.float64) + 0.5) / (counted.sum() + 1)
        frequency = ((copies + mean) / (counted + 1)).astype(np.float32)
        # Few donors make the frequencies seem extreme, so only a plain lack of heterozygotes shows.
        expected = 2 * frequency * (1 - frequency) @ counted
        outbred = float(np.clip((het.sum() / kept + 1) / (expected + 1), WRONG_GENOTYPES, 1))
        weights = np.array([cls.usual_weights(donor == n) for donor in range(n + 1)])
        ancestry = np.tile(np.eye(n + 1, dtype=np.float32)[n], (n + 1, 1))
        parents = np.full((n + 1, 2), -1, np.int32)
        return cls(given, n, frequency, outbred, weights, ancestry, parents)

    @staticmethod
    def usual_weights(learned: bool) -> F64:
        """A VCF is nearly right until the cells show otherwise, and mostly errs by one copy."""
        mistakes = np.array([[1, 1 / 2, OFF_BY_TWO], [1 - OFF_BY_TWO] * 3, [OFF_BY_TWO, 1 / 2, 1]])
        weights = np.where(FREE[:3], mistakes * (1 / 4 if learned else WRONG_GENOTYPES**2), 1)
        return np.vstack([weights, np.ones(3)])

    @property
    def hybrid(self) -> Bool:
        return np.asarray(self.parents.min(axis=1) >= 0)

    @property
    def missing_parent(self) -> Bool:
        """Per donor: they are mostly what a genotyped hybrid has from its other parent."""
        return np.asarray(np.minimum(self.ancestry, 0).sum(axis=1) < -1 / 2)

    def alleles(self, sites: I64 | slice = slice(None)) -> tuple[F32, F32]:
        """`given_alleles`, with the population's for unknown genotypes."""
        (fraction, het), f = given_alleles(self.given[sites]), self.frequency[sites, None]
        if (unknown := np.isnan(fraction)).any():
            np.copyto(fraction, f, where=unknown)
            np.copyto(het, hardy_weinberg(f, self.outbred)[1], where=unknown)
        return fraction, het

    def from_pooled(self, calls: Sequence[I32], fraction: F32) -> U8:
        """Equation 13, as [version, site, donor, copies], for those who are not genotyped.

        Each version's `calls` are [such a donor, site, REF | ALT], of the other droplets. A
        hybrid's genotypes follow from its parents' ALT `fraction`.
        """
        n, parents = self.n_genotyped, self.parents[self.n_genotyped :]
        kin = np.flatnonzero(np.abs(self.ancestry[n:, :n]).max(axis=0) > LEAST_ODDS)
        of_genotyped = (
            self.ancestry[n:, kin] @ self._replace(given=self.given[:, kin]).alleles()[0].T
        )
        each = [of_genotyped + self.ancestry[n:, n:] * pooled(c, self.frequency) for c in calls]
        given = as_given(np.swapaxes(each, 1, 2), self.outbred)
        for hybrid in np.flatnonzero(self.hybrid[n:]):
            given[:, :, hybrid] = np.rint(CERTAIN * child(*fraction[:, parents[hybrid]].T))
        return given

    def of_donors(self, columns: I64, number: I32) -> Self:
        """With these donors only. `number` is each donor's new one, or -1."""
        return self._replace(
            weights=self.weights[columns],
            ancestry=self.ancestry[columns],
            parents=number[self.parents[columns]],
        )


def _before_loss(copies: F32, counted: I64, sites: I64, calls: I32) -> tuple[F32, float]:
    """The summed ALT fractions before calls were lost to one homozygote; and the share left.

    The reads then show more of the other allele than the VCF does.
    """
    total = calls.sum(axis=1)
    weight = (counted[sites] > 0) / (total + PSEUDO_COUNT)
    alt = copies[sites] / np.maximum(counted[sites], 1)
    stated = weight * total @ np.column_stack([1 - alt, alt])
    excess = weight * (calls[:, 1] - total * alt)
    beyond_chance = (np.array([-1, 1]) * excess.sum() - 2 * np.linalg.norm(excess)).clip(0)
    ref_kept, alt_kept = 1 - beyond_chance / (stated + beyond_chance + FEW)
    restored = counted - (counted - copies / alt_kept) / ref_kept
    return restored.clip(0, counted).astype(np.float32), float(ref_kept * alt_kept)


def child(one: F32, other: F32) -> F32:
    """[site, copies], from the parents' ALT fractions."""
    two = one * other
    return np.column_stack([1 - one - other + two, one + other - 2 * two, two]).clip(0, 1)


def pooled(calls: I32, frequency: F32) -> F32:
    ref, alt = calls[..., 0].astype(np.float32), calls[..., 1].astype(np.float32)
    return np.asarray((alt + PSEUDO_COUNT * frequency) / (ref + alt + PSEUDO_COUNT))


def as_given(frequency: Array, outbred: float) -> U8:
    """The genotypes at these frequencies, in the form of a VCF's."""
    steps = np.linspace(0, 1, CERTAIN + 1).clip(LEAST_FREQUENCY, 1 - LEAST_FREQUENCY)
    table = np.ceil(np.column_stack(hardy_weinberg(steps, outbred)) * (CERTAIN - 1))
    rows = (frequency.clip(0, 1) * CERTAIN + 0.5).astype(np.uint8)
    return np.asarray(table.astype(np.uint8).take(rows, axis=0))


def hardy_weinberg(f: Any, outbred: float) -> tuple[Any, Any, Any]:
    """With a share `outbred` of the heterozygotes that random mating gives."""
    half = outbred * f * (1 - f)
    return 1 - f - half, 2 * half, f - half


hardy_weinberg_at = inline(hardy_weinberg)


@inline
def true_genotypes(row: int, chance: float, anyone: Any, weights: F64) -> tuple[Any, Any, Any]:
    """Equation 8: one row's part of the prior. `anyone` is the population's genotypes."""
    # Few donors can make the given genotype seem rarer than it is.
    none = anyone[0] * weights[row, 0] + LEAST_FREQUENCY * (row == 0)
    one = anyone[1] * weights[row, 1] + LEAST_FREQUENCY * (row == 1)
    two = anyone[2] * weights[row, 2] + LEAST_FREQUENCY * (row == 2)
    scale = chance / (none + one + two)
    return none * scale, one * scale, two * scale


@inline
def row_chances(given: U8) -> tuple[Any, Any, Any, Any]:
    total = np.float64(given[0]) + given[1] + given[2]
    scale = 1 / max(total, 1)
    return given[0] * scale, given[1] * scale, given[2] * scale, 1 - min(total, 1)


@inline
def population(frequency: float, outbred: float) -> tuple[Any, Any, Any]:
    """All alike where `frequency` is NaN: a learned donor's rows are already a population's."""
    return (
        (1.0, 1.0, 1.0)
        if np.isnan(frequency)
        else hardy_weinberg_at(np.float64(frequency), outbred)
    )


def given_alleles(given: U8) -> tuple[F32, F32]:
    """[site, donor]: the ALT fraction and the chance of being heterozygous; NaN where unknown."""
    fraction, het = (np.empty(given.shape[:2], np.float32) for _ in range(2))
    _expect(np.ascontiguousarray(given), fraction, het)
    return fraction, het


@lean_float_kernel
def _expect(given: U8, fraction: F32, het: F32) -> None:
    for site in range(len(given)):
        for donor in range(given.shape[1]):
            none, one, two = given[site, donor, 0], given[site, donor, 1], given[site, donor, 2]
            total = np.float32(none) + one + two
            fraction[site, donor], het[site, donor] = (one / 2 + two) / total, one / total


def site_blocks(given: U8) -> Iterator[slice]:
    """Slices of the sites whose genotypes stay in the cache, however many donors there are."""
    return spill.blocks(len(given), 1 + BLOCK_GENOTYPES // max(given.shape[1], 1))


def _sums_over_donors(given: U8) -> F32:
    """[known genotypes | their ALT fractions | their chances of being heterozygous, site]"""
    sums, ones = np.empty((3, len(given)), np.float32), np.ones(given.shape[1], np.float32)
    for sites in site_blocks(given):
        fraction, het = given_alleles(given[sites])
        sums[:, sites] = [x @ ones for x in (fraction >= 0, np.fmax(fraction, 0), np.fmax(het, 0))]
    return sums


def polymorphic(given: U8) -> Bool:
    """The sites at which the donors may differ: an unknown genotype may be anything."""
    differ = np.zeros(len(given), np.bool_)
    for sites in site_blocks(given):
        fraction = given_alleles(given[sites])[0].T.copy()
        alike = np.ptp(fraction, axis=0) <= 2 * LEAST_FREQUENCY
        differ[sites] = ~alike & ~np.isnan(fraction).all(axis=0)
    return differ
