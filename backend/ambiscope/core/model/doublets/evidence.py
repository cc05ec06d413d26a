"""All sources of evidence for a second cell, learned with the help of the calls so far."""

from collections.abc import Collection
from functools import reduce

from ambiscope.base.arrays import F32, I32, Bool
from ambiscope.core.model import params
from ambiscope.core.model.demux.identities import EMPTY, Identities
from ambiscope.core.model.demux.two_cells import FirstCalls, TwoCells
from ambiscope.core.model.doublets.from_features import from_features
from ambiscope.core.model.doublets.from_overlaps import from_overlaps
from ambiscope.core.model.features.counts import DropletFeatures
from ambiscope.core.model.features.profiles import ClusterProfiles
from ambiscope.core.threads import map_threads


def two_cells(
    features: Collection[DropletFeatures], found: Identities, debris: Bool, threads: int
) -> TwoCells:
    """From features. `found` is from alleles and depth alone."""
    known, within = _known(found, debris), max(threads // max(len(features), 1), 1)
    sources = map_threads(lambda each: from_features(each, known, within), features, threads)
    usable = [source for source in sources if source] or [TwoCells.of([], len(debris))]
    return reduce(TwoCells.of_same_cells, usable).fitted(known)


def with_overlaps(
    two: TwoCells, crowded: I32, peaks: ClusterProfiles, rho: F32, found: Identities, debris: Bool
) -> TwoCells:
    """Soup overlaps too, so this source comes later: it needs the posterior of `rho` in peaks."""
    known = _known(found, debris)
    more = from_overlaps(crowded, peaks.features.depth, peaks.clusters.first, rho, two, known)
    return TwoCells.of([two, more], len(debris)).fitted(known) if more else two


def _known(found: Identities, debris: Bool) -> FirstCalls:
    cells = (found.p_class[:, EMPTY] < 0.5) & ~debris
    mixed = found.p_mixed * cells
    # Where alleles show more doublets than loading explains, they may be misreading singlets.
    trust = min(params.MOST_DOUBLETS * cells.sum() / (mixed.sum() + 1e-9), 1)
    return FirstCalls(cells, trust * mixed, 1 - trust * found.two_donors)
