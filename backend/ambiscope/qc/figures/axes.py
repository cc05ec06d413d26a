"""A droplet column along an axis: its range, its bins and the cutoffs that can be dragged on it."""

import math
from dataclasses import dataclass
from typing import Literal

import numpy as np

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.base.counts import Modality
from ambiscope.qc.cutoffs import LIMITS, Bound, rho_limit
from ambiscope.qc.droplets import Droplets
from ambiscope.qc.figures.panel import Handle, Json
from ambiscope.qc.suggestion import far_out

_SHARE_ENDS = (0.05, 0.1, 0.2, 0.25, 0.3, 0.4, 0.5, 0.6, 0.8, 1.0)


@dataclass(frozen=True)
class Axis:
    """Values beyond either end are drawn at that end, so no droplet leaves a figure."""

    title: str
    values: F64
    low: float
    high: float
    log: bool = False
    cutoff: str | None = None

    @property
    def known(self) -> Bool:
        return ~np.isnan(self.values)

    def edges(self, bins: int) -> F64:
        spaced = np.geomspace if self.log else np.linspace
        return np.round(spaced(self.low, self.high, bins + 1), 9)

    def centres(self, bins: int) -> F64:
        edges = self.edges(bins)
        middle = np.sqrt(edges[1:] * edges[:-1]) if self.log else (edges[1:] + edges[:-1]) / 2
        return np.round(middle, 6)

    def bins(self, bins: int) -> I64:
        """Each droplet's bin, or `bins` for none. A bin holds its upper edge, as a cutoff does."""
        return np.where(self.known, np.searchsorted(self.edges(bins)[1:-1], self.values), bins)

    def clipped(self) -> F64:
        return np.clip(self.values, self.low, self.high)

    def handles(self, axis: Literal["x", "y"]) -> list[Handle]:
        return [Handle(cutoff=self.cutoff, axis=axis)] if self.cutoff else []

    def layout(self) -> Json:
        layout: Json = {"title": {"text": self.title}, "range": [self.low, self.high]}
        if self.log:
            layout |= log_axis(self.low, self.high)
        return layout


def log_axis(low: float, high: float) -> Json:
    steps = (1, 2, 5) if high / low < 300 else (1, 3) if high / low < 5000 else (1,)
    ticks = [step * 10**power for power in range(10) for step in steps]
    return {
        "type": "log",
        "range": [math.log10(low), math.log10(high)],
        "tickvals": [tick for tick in ticks if low <= tick <= high],
        "tickformat": "~s",
    }


def share_end(reach: float) -> float:
    return next((end for end in _SHARE_ENDS if end >= reach), 1.0)


def share_axis(droplets: Droplets, column: str, title: str, cutoff: str | None = None) -> Axis:
    """From 0 to a round number past nearly all singlets, which a few outliers cannot stretch."""
    values = droplets.of_singlets(column)
    reach = 1.0
    if len(values):
        reach = max(1.2 * float(np.quantile(values, 0.99)), min(far_out(values), 0.5))
    return Axis(title, droplets.values(column), 0.0, share_end(reach), cutoff=cutoff)


def ratio_axis(droplets: Droplets, cutoff: str) -> Axis:
    """As `share_axis`, for a measure that has no upper end."""
    limit = LIMITS[cutoff]
    column = limit.column("estimate")
    values = droplets.of_singlets(column)
    high = math.ceil(1.2 * float(np.quantile(values, 0.99))) if len(values) else 1
    title = limit.measure[0].upper() + limit.measure[1:]
    return Axis(title, droplets.values(column), 0.0, max(high, 1), cutoff=cutoff)


def rho_title(modality: Modality, bound: Bound) -> str:
    return f"{rho_limit(modality).measure} (ρ)" + (", upper bound" if bound == "upper" else "")


def rho_axis(droplets: Droplets, modality: Modality, bound: Bound) -> Axis:
    """Where there are no estimates it shows the upper bounds, but no cutoff on the estimate."""
    limit = rho_limit(modality)
    shown: Bound = "upper" if droplets.only_bounded(modality) else bound
    cutoff = limit.name if shown == bound else None
    return share_axis(droplets, limit.column(shown), rho_title(modality, shown), cutoff)


def count_axis(droplets: Droplets, column: str, singlets_only: bool = True) -> Axis:
    limit = LIMITS[f"min_{column}"]
    values = droplets.values(column)
    spanned = droplets.of_singlets(column) if singlets_only else values[:0]
    if not len(spanned):
        spanned = values[~np.isnan(values)]
    low, high = max(float(spanned.min()), 1) / 1.2, max(float(spanned.max()), 2) * 1.2
    title = limit.measure[0].upper() + limit.measure[1:]
    return Axis(title, values, low, high, log=True, cutoff=limit.name)
