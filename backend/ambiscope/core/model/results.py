"""What a fit hands to the report, to the correction and to a run's folder."""

from dataclasses import dataclass

from ambiscope.base.arrays import F64, I32
from ambiscope.base.counts import Modality
from ambiscope.base.settings import Reads
from ambiscope.core.model.demux.identities import Identities
from ambiscope.core.model.empties import DropletChoice
from ambiscope.core.model.rho.posterior import RhoPosterior
from ambiscope.core.model.sources import AlleleSource, FeatureSource


@dataclass(frozen=True)
class RhoFit:
    """One modality's ambient fractions."""

    reads: Reads  # the molecules whose fractions these are
    joint: RhoPosterior
    alleles: RhoPosterior
    informative: I32  # the molecules that `alleles` rests on
    by_region: dict[str, F64]  # from the alleles inside features, and outside
    removable: F64  # the share of its molecules in features that correction takes out


@dataclass(frozen=True)
class Estimates:
    """Arrays are in the order of `droplets.tested`."""

    droplets: DropletChoice
    identities: Identities
    alleles: AlleleSource | None
    features: dict[Modality, FeatureSource]
    rho: dict[Modality, RhoFit]
