"""Hashtags as a source: from a run's counts to its calls."""

from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ambiscope.base.arrays import F32, F64, I32, I64, Bool
from ambiscope.base.counts import Counts
from ambiscope.base.surface import Surface
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import EMPTY, Hypotheses, Identities
from ambiscope.core.model.demux.two_cells import TwoCells
from ambiscope.core.model.empties import DropletChoice
from ambiscope.core.model.surface.samples import Samples
from ambiscope.core.model.surface.staining import Staining


@dataclass(frozen=True)
class TagFit:
    """Per tested droplet."""

    hashtags: Surface
    counts: I32  # [droplet, sample]
    staining: Staining
    alone: tuple[F64, F64]  # as `Staining.alone`
    samples: Samples | None = None  # None where too few cells are stained for the tags to be used

    @classmethod
    def of(cls, counts: Counts, tested: I64, cell: Bool) -> Self | None:
        """None where the cells have no counts of hashtags."""
        if not (hashtags := Surface.hashtags(counts)):
            return None
        table = hashtags.dense(tested)
        if not (cell := cell & table.any(axis=1)).any():
            return None
        staining = Staining.of(table[cell])
        return cls(hashtags, table, staining, staining.alone(table))

    @property
    def p_unstained(self) -> F64:
        return self.alone[1][:, -2]

    def called(self, found: Identities, scores: F32 | None, least: float) -> Self:
        """With the calls from all sources, if more than this share of the cells is stained."""
        cell = 1 - found.p_class[:, EMPTY]
        if not self.staining.tags.any() or cell @ (1 - self.p_unstained) < least * cell.sum():
            return self
        if self._of_one_sample(cell > 0.5):
            return self
        samples = Samples.of(self.staining, self.counts, self.alone, found, scores)
        return replace(self, samples=samples)

    def _of_one_sample(self, cell: Bool) -> bool:
        """As in Cell Ranger's folder of a sample, where no cell shows its tag's background.

        Its weaker cells would pass for unstained, or for those of other tags.
        """
        leads, called = self.counts[cell].argmax(axis=1), self.alone[1][cell].argmax(axis=1)
        staining, tag = self.staining, np.bincount(leads, minlength=1).argmax()
        others = (called != tag) & (called < len(staining.tags))
        is_clear = (
            staining.tags[tag] and staining.signal[tag] > params.FEW * staining.background[tag]
        )
        if is_clear or 2 * (leads == tag).sum() <= len(leads) or others.mean() > params.LARGE_SHARE:
            return False
        least = max(others.sum() / 2, params.LEAST_DONOR_CELLS)
        return bool((leads == called)[others].sum() < least)


def with_tags(
    counts: Counts, droplets: DropletChoice, found: Identities, scores: F32 | None
) -> tuple[Identities, TagFit | None]:
    """`found` is from the other sources, and `scores` from the alleles' screen."""
    tags = TagFit.of(counts, droplets.tested, (found.p_class[:, EMPTY] < 0.5) & ~droplets.debris)
    tags = tags and tags.called(found, scores, params.LARGE_SHARE)
    return tags.samples.identities if tags and tags.samples else found, tags


def tags_alone(
    counts: Counts, droplets: DropletChoice, listed: bool
) -> tuple[DropletChoice, Identities, TagFit | None]:
    """Among empty droplets, an unstained cell passes for one of them."""
    n = len(droplets.tested)
    tags = TagFit.of(counts, droplets.tested, np.ones(n, np.bool_))
    are_cells = listed or Surface.antibodies(counts)
    if tags and not are_cells and (len(droplets.empty) or tags.p_unstained.mean() > 2 / 3):
        p_empty = tags.p_unstained
        cells = TagFit.of(counts, droplets.tested, p_empty < 0.5)  # cells have more strays
        if cells and (cells := cells.called(_anyone(p_empty), None, 0)).samples:
            droplets = replace(droplets, shallow=p_empty >= params.CALL_POSTERIOR)
            return droplets, cells.samples.identities, cells
        return droplets, _anyone(np.zeros(n)), tags
    found = _anyone(np.zeros(n))
    tags = tags and tags.called(found, None, 0)
    return droplets, tags.samples.identities if tags and tags.samples else found, tags


def _anyone(p_empty: F64) -> Identities:
    """The identities where no other source has anything to say."""
    n = len(p_empty)
    p_class = np.column_stack([p_empty, 1 - p_empty, np.zeros(n)])
    fits, two = Hypotheses.without_donors(n), TwoCells.of([], n)
    return Identities(fits, p_class[:, :2], p_class, np.ones(1), two)
