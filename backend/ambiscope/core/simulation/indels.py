"""Short insertions and deletions in the donors' haplotypes."""

from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from ambiscope.base.arrays import I64, U8, Bool
from ambiscope.core.simulation.donors import draw_frequencies

LONGEST_INDEL = 12
_INDELS_PER_BASE = 3e-4  # about one for every eight SNPs


class Indels(NamedTuple):
    position: I64  # of the base before each; ascending, and far enough apart never to touch
    change: I64  # bases gained, or lost if negative
    inserted: U8  # [indel, LONGEST_INDEL], of which an insertion takes the first
    carried: Bool  # [indel, 2 * donor + haplotype]


def draw_indels(rng: Generator, nuclear_starts: I64, donors: int) -> Indels:
    """`nuclear_starts` has each nuclear contig's start, and the last one's end."""
    end = nuclear_starts[-1]
    position = np.sort(rng.integers(end, size=int(end * _INDELS_PER_BASE)))
    contig_end = nuclear_starts[np.searchsorted(nuclear_starts, position, side="right")]
    room = np.minimum(np.append(position[1:], end), contig_end) - position
    position = position[room > LONGEST_INDEL]

    n = len(position)
    change = np.minimum(rng.geometric(0.35, n), LONGEST_INDEL) * rng.choice([-1, 1], n)
    inserted = rng.integers(4, size=(n, LONGEST_INDEL), dtype=np.uint8)
    carried = rng.random((n, 2 * donors)) < draw_frequencies(rng, n)[:, None]
    return Indels(position, change, inserted, carried)
