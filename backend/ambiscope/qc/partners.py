"""Which of another tool's donors is which of ours."""

import re

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.qc.droplets import Droplets, Groups

_NUMBERED = re.compile(r"(?:donor|unknown)?(\d{1,3})")  # vireo's, ours and souporcell's


def _by_name(droplets: Droplets, theirs: Groups) -> dict[int, int]:
    """A tool with no genotypes numbers its donors, and its donor1 need not be the VCF's donor1."""
    named = {name for name, status in droplets.donor_status.items() if status != "learned"}
    numbers = {name: int(found[1]) for name in theirs.names if (found := _NUMBERED.fullmatch(name))}
    if 0 in numbers.values() or not numbers.keys() <= named:
        named -= numbers.keys()
    ours = droplets.donor.names
    return {ours.index(name): at for at, name in enumerate(theirs.names) if name in named}


def partners_of(droplets: Droplets, theirs: Groups, both: I64) -> dict[int, int]:
    """Their donor for each of ours: by name, or else by the singlets in `both` that they share."""
    from scipy.optimize import linear_sum_assignment  # slow to import, and seldom needed

    ours, partners = droplets.donor, _by_name(droplets, theirs)
    shared = np.zeros((len(ours.names) + 1, len(theirs.names) + 1))
    np.add.at(shared, (ours.code[both], theirs.code[both]), 1)
    shared[list(partners)] = shared[:, list(partners.values())] = 0
    rows, columns = linear_sum_assignment(shared[:-1, :-1], maximize=True)
    pairs = zip(rows.tolist(), columns.tolist(), strict=True)
    return partners | {row: column for row, column in pairs if shared[row, column]}
