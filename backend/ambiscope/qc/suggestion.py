"""A lenient cutoff on the ambient fraction, with its reason in words."""

import math

import numpy as np
from pydantic import BaseModel

from ambiscope.base.arrays import F64
from ambiscope.base.counts import Modality
from ambiscope.base.modalities import TRAITS
from ambiscope.base.thresholds import LARGE_SHARE, WIDE
from ambiscope.qc.cutoffs import Bound, rho_limit
from ambiscope.qc.droplets import Droplets

_HARMLESS, _MOSTLY_AMBIENT, _MOST_LOST, _FEWEST_SINGLETS = 0.1, 0.5, 0.1, 20

ADVICE = (
    "Strict cutoffs lose more power than they gain: in the ambimux paper, the most lenient one "
    "found the most differential genes and peaks. Drop the outliers, and give your tests the "
    "ambient fraction as a covariate. But if it differs between the groups that you compare, that "
    "hides true differences too: test the corrected counts without it, and be stricter."
)


class Suggestion(BaseModel):
    modality: Modality
    cutoff: str  # the field of `Cutoffs`
    value: float
    reason: str


def far_out(values: F64) -> float:
    """Tukey's outer fence."""
    lower, upper = np.quantile(values, [0.25, 0.75])
    return float(upper + 3 * (upper - lower))


def _is_unsettled(droplets: Droplets, modality: Modality) -> bool:
    """Whether the run says not to filter on these estimates."""
    alerts = (each for each in droplets.run.summary.alerts if each.code == "ambient_unsettled")
    return any(f"The {TRAITS[modality].label} " in each.message for each in alerts)


def _doubt(droplets: Droplets, modality: Modality) -> float:
    """From 0 to 1, as the run goes the second half of the way to being unsettled."""
    lo, rho, hi = (droplets.values(f"rho_{modality}{end}") for end in ("_lo", "", "_hi"))
    wide = ((2 * (hi - lo) > WIDE) & (2 * lo < rho))[droplets.singlet & ~np.isnan(rho)]
    return float(np.clip(2 * wide.sum() / max(len(wide), 1) / LARGE_SHARE - 1, 0, 1))


def suggest(droplets: Droplets, modality: Modality, bound: Bound = "estimate") -> Suggestion | None:
    """The fence, held between 0.1 and 0.5; but at most a tenth of singlets go.

    As the estimates become too unsure to filter on, it rises until it drops nothing.
    """
    limit = rho_limit(modality)
    rho = droplets.of_singlets(limit.column(bound))
    if len(rho) < _FEWEST_SINGLETS or _is_unsettled(droplets, modality):
        return None
    median, fence = np.median(rho), far_out(rho)
    affordable = np.quantile(rho, 1 - _MOST_LOST, method="higher")
    value = min(max(fence, _HARMLESS), _MOSTLY_AMBIENT)
    if affordable > value:
        value, why = affordable, "A stricter cutoff would cost more than a tenth of the singlets."
    elif fence > _MOSTLY_AMBIENT:
        why = "Above it, a droplet may hold more soup than cell."
    elif fence < _HARMLESS:
        why = "This run is clean, and droplets below it are not worth losing."
    else:
        why = f"Droplets above it lie far outside the rest of the run (median {median:.2f})."
    if (doubt := _doubt(droplets, modality)) and rho.max() > value:
        value += doubt * (rho.max() - value)
        why = "It is lenient, since many estimates have wide intervals."
    value = math.ceil(round(value * 100, 6)) / 100
    lost = int((rho > value).sum())
    cost = f"It drops {lost:,} of {len(rho):,} singlets ({lost / len(rho):.1%})."
    if unknown := int(droplets.singlet.sum()) - len(rho):
        cost = f"{cost[:-1]}, and {unknown:,} more with no estimate."
    return Suggestion(modality=modality, cutoff=limit.name, value=value, reason=f"{why} {cost}")


def suggestions(droplets: Droplets, bound: Bound) -> list[Suggestion]:
    return [found for m in droplets.modalities if (found := suggest(droplets, m, bound))]
