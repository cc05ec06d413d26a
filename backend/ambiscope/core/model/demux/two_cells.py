"""What sources other than alleles say of a second cell in each droplet."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.core.model import params


@dataclass(frozen=True)
class FirstCalls:
    """What is known before these sources are asked."""

    cells: Bool  # per droplet
    mixed: F64  # its chance of two donors, by its alleles
    one_donor: float  # the chance that two cells are of one donor

    def at(self, rows: I64) -> Self:
        return replace(self, cells=self.cells[rows], mixed=self.mixed[rows])


@dataclass(frozen=True)
class TwoCells:
    """A doublet is *visible* if these sources can tell it from a singlet.

    Two like cells of one donor are not, and count as a singlet. Otherwise every deep cell would be
    in doubt.
    """

    log_ratio: F64  # per droplet: of two cells against one, given its depth
    by_depth: F64  # the same of its depth
    visible: F64  # the chance that it is visible, if it holds two cells
    visible_share: float  # the same of any doublet of the run
    odds: float = params.USUAL_DOUBLETS  # of two cells, before a droplet is seen

    @classmethod
    def of(cls, sources: Sequence[Self], n_droplets: int) -> Self:
        """Independent sources as one. With none, nothing is visible."""
        none = np.zeros(n_droplets)
        return cls(
            sum((each.log_ratio for each in sources), none),
            sum((each.by_depth for each in sources), none),
            1 - np.prod([1 - none, *(1 - each.visible for each in sources)], axis=0),
            1 - float(np.prod([1 - each.visible_share for each in sources])),
        )

    def of_same_cells(self, other: "TwoCells") -> "TwoCells":
        """With another modality's features. Cells that are alike in one are alike in both.

        A product would charge a doublet of one type twice for being so. The doublets that the
        weaker modality can see are taken to be among those that the stronger one can.
        """
        weak, strong = sorted((self, other), key=lambda each: each.visible_share)
        few, many = weak.visible_share + 1e-9, strong.visible_share + 1e-9
        in_weak = weak.visible + (1 - weak.visible) * (many - few) / (1 + 2e-9 - few)
        seen = strong.visible * in_weak / many
        hidden = (1 - strong.visible) * (1 - weak.visible) / (1 + 2e-9 - few)
        total = seen + hidden + 1e-300
        log_ratio = self.log_ratio + other.log_ratio + np.log(total)
        by_depth = (self.by_depth + other.by_depth) / 2
        return TwoCells(log_ratio, by_depth, seen / total, strong.visible_share)

    @property
    def ratio(self) -> F64:
        return np.asarray(np.exp(self.log_ratio + self.by_depth))

    @property
    def if_two_donors(self) -> F64:
        """`log_ratio`, but no droplet speaks against the doublets that look like singlets."""
        ratio = np.exp(self.log_ratio)
        hidden = np.maximum(ratio * (1 - self.visible), 1 - self.visible_share)
        return np.asarray(np.log(ratio * self.visible + hidden + 1e-300))

    @property
    def score(self) -> F64:
        """Equation 39. Unlike a call, it also rises for a deep droplet of one cell type."""
        return np.log10(1 + self.odds * self.ratio)

    def p_singlet(self, one_donor: float = 1) -> F64:
        """Against a visible doublet, if this share of doublets is of `one_donor`."""
        return 1 / (1 + self.odds * one_donor * self.visible * self.ratio)

    def fitted(self, known: FirstCalls) -> Self:
        """Equation 38: the odds, by EM."""
        found, cells, mixed = self, known.cells, known.mixed
        seen = 1 - known.one_donor * (1 - self.visible_share)
        for _ in range(params.MOST_ROUNDS):
            doublets = cells @ (1 - (1 - mixed) * found.p_singlet(known.one_donor))
            singlets = (cells.sum() - doublets) * seen + params.PSEUDO_COUNT / params.USUAL_DOUBLETS
            odds = min((doublets + params.PSEUDO_COUNT) / singlets, params.MOST_DOUBLETS)
            found = replace(found, odds=odds)
        return found
