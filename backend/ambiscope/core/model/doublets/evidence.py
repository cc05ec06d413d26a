"""All sources of evidence for a second cell, learned with the help of the first calls."""

from collections.abc import Iterable

from ambiscope.base.arrays import Bool
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import DOUBLET, EMPTY, Identities
from ambiscope.core.model.demux.two_cells import FirstCalls, TwoCells
from ambiscope.core.model.doublets.from_features import from_features
from ambiscope.core.model.features.counts import DropletFeatures
from ambiscope.core.threads import map_threads


def two_cells(
    features: Iterable[DropletFeatures], found: Identities, debris: Bool, threads: int
) -> TwoCells:
    """`found` is from alleles and depth alone."""
    cells = (found.p_class[:, EMPTY] < 0.5) & ~debris
    mixed = found.p_class[:, DOUBLET] * cells
    # Where alleles show more doublets than loading explains, they may be misreading singlets.
    trust = min(params.MOST_DOUBLETS * cells.sum() / (mixed.sum() + 1e-9), 1)
    known = FirstCalls(cells, trust * mixed, 1 - trust * found.two_donors)
    sources = map_threads(lambda each: from_features(each, known), features, threads)
    return TwoCells.of([source for source in sources if source], len(cells)).fitted(known)
