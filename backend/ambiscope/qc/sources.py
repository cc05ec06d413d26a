"""The cell types that the soup came from."""

from dataclasses import dataclass

import numpy as np

from ambiscope.base.arrays import F64
from ambiscope.base.profiles import Profiles
from ambiscope.qc.droplets import NO_LABEL, Droplets, Groups
from ambiscope.qc.features import top_features


@dataclass(frozen=True)
class Sources:
    names: tuple[str, ...]
    shares: F64  # of the whole soup
    parts: F64  # [source, top feature], as shares of the whole soup

    @classmethod
    def of(cls, droplets: Droplets, profiles: Profiles) -> "Sources":
        names, makeup = _makeup(droplets, profiles.groups)
        top, weights = top_features(profiles), makeup * profiles.sources
        given = weights @ profiles.own[:, top]
        parts = profiles.soup[top] * given / np.maximum(given.sum(axis=0), 1e-30)
        return cls(names, weights.sum(axis=1), parts)


def _makeup(droplets: Droplets, groups: tuple[str, ...]) -> tuple[tuple[str, ...], F64]:
    """[source, group]. The profiles are of the run's groups, whose singlets a table may part."""
    rest = NO_LABEL[droplets.cell_type_noun]
    # The fit has a name of its own for the cells that its table did not cover.
    own = [name if name in droplets.cluster.names else None for name in groups]
    if droplets.annotations.cell_types is None or not droplets.cell_type.names:
        are_found = droplets.cluster_noun == "cluster"
        names = np.array(groups if are_found else [name or rest for name in own], object)
        sources = Groups.of(names, first=names)
        return sources.names, np.eye(len(sources.names))[:, sources.code]
    types = droplets.cell_type_or_none
    unlabelled = ~droplets.cluster.among(droplets.cluster.names)
    sizes = np.zeros((len(types.names), len(groups)))
    for at, name in enumerate(own):
        members = droplets.cluster.among([name]) if name else unlabelled
        sizes[:, at] = types.count(members & droplets.singlet)
    sizes[types.names.index(rest), ~sizes.any(axis=0)] = 1
    found = np.flatnonzero(sizes.any(axis=1))
    return tuple(types.names[at] for at in found), sizes[found] / sizes.sum(axis=0)
