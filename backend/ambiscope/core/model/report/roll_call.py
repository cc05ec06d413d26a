"""Alerts on who is in the pool, against who was expected."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from ambiscope.base import limits
from ambiscope.base.arrays import Bool
from ambiscope.base.mentions import action, option
from ambiscope.base.summary import Finding
from ambiscope.base.user_files.donors import some
from ambiscope.core.model.report.tables import Columns

ROLL_CALL = ("unexpected_donors", "unknown_donors", "pool_size_differs", "absent_donors")


@dataclass(frozen=True)
class Expected:
    samples: tuple[str, ...]  # all of the VCF's
    chosen: bool  # the user listed the pooled ones
    pool_size: int | None


def roll_call(donors: Columns, expected: Expected, sizes: Sequence[int] = ()) -> Iterator[Finding]:
    """`sizes` is the number of donors in each capture."""

    def names(chosen: Bool) -> str:
        return some(donors["donor"][chosen].tolist())

    def share(chosen: Bool) -> str:
        total = donors["cell_share"][chosen].sum()
        return f"{total:.0%}" if total >= 1e-2 else "Under 1%"

    learned, absent = donors["status"] == "learned", donors["status"] == "absent"
    in_vcf = np.isin(donors["donor"], np.array(expected.samples, object))
    swap = ""
    if expected.chosen and absent.any():
        swap = f" It looks like a swap: the list has {names(absent)}, with no cells."
    if (named := learned & in_vcf).any():
        yield Finding(
            code="unexpected_donors",
            message=f"{share(named)} of the cells are from {names(named)}, whom the VCF has but "
            + (
                f"the list of donors does not.{swap}"
                if expected.chosen
                else "the first fit missed."
            ),
            cause="A sample was swapped or added, or the list is another pool's."
            if expected.chosen
            else "They have few cells, or their genotypes in the VCF are poor.",
            remedy="Their genotypes were learned from their cells. Check the pool's sample sheet, "
            f"and fit again with the right {option('donors')}.",
        )
    if (unknown := learned & ~in_vcf).any() and not expected.pool_size:
        compared = len(expected.samples) <= limits.DONORS
        yield Finding(
            code="unknown_donors",
            message=f"{share(unknown)} of the cells are from donors who "
            f"{'match nobody in the VCF' if compared else 'were not chosen'}: {names(unknown)}."
            + swap
            * (not named.any()),
            cause="A pooled donor was not genotyped, or a sample was swapped.",
            remedy=f"To name them, match them against another VCF or run with {action('match')}.",
        )
    # The number may be meant of each capture, or of all.
    if expected.pool_size and {expected.pool_size} not in ({int((~absent).sum())}, set(sizes)):
        each = f" By capture: {some([str(size) for size in sizes])}." * (len(sizes) > 1)
        yield Finding(
            code="pool_size_differs",
            message=f"The cells are from {(~absent).sum()} donors, "
            f"not the {expected.pool_size} given.{each}",
            cause="A donor has too few cells to be learned, two are twins, or the number is off.",
            remedy="Check the pool's sample sheet.",
        )
    if absent.any() and not absent.all():
        whose = "listed donors" if expected.chosen else "samples in the VCF"
        yield Finding(
            code="absent_donors",
            message=f"{absent.sum()} of the {(~learned).sum()} {whose} have no cells: "
            f"{names(absent)}.",
            cause="They were not pooled, or their cells did not survive.",
            remedy="Nothing, if they were not in this pool.",
        )
