"""The one rule that says which droplets a set of cutoffs keeps, and why it drops the others."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from ambiscope.base.arrays import I64, Array, Bool
from ambiscope.base.columns import CALLS
from ambiscope.qc.cutoffs import LIMITS, Cutoffs
from ambiscope.qc.droplets import Droplets, titled
from ambiscope.qc.lassos import Lasso, as_listed, from_listed
from ambiscope.qc.rosters import matched, rosters

HIDDEN, DROPPED, KEPT = 0, 1, 2


@dataclass(frozen=True)
class Reason:
    code: str
    label: str
    cutoff: str  # the field of `Cutoffs` that it comes from
    fails: Bool
    is_unmeasured: bool = False  # it is a limit on something that no cell has a value for


def _reasons(droplets: Droplets, cutoffs: Cutoffs) -> Iterator[Reason]:
    for index, call in enumerate(CALLS):
        if call not in cutoffs.calls:
            yield Reason(call, f"Called {call}", "calls", droplets.call.code == index)
    for roster in rosters(droplets):
        if names := roster.left_out(cutoffs):
            fails = roster.groups.among(names)
            if roster.kind == "donor":
                fails |= droplets.donor2.among(names)
            elif roster.kind == "sample":
                fails |= droplets.sample2.among(names)
            label = f"{roster.noun.capitalize()} left out"
            yield Reason(roster.kind, label, roster.exclusion, fails)
    for limit in LIMITS.values():
        value = limit.value(cutoffs)
        if value is None:
            continue
        column, measure = limit.column(cutoffs.bound), limit.describe(cutoffs.bound)
        values = droplets.values(column)
        if not cutoffs.keep_missing:
            blank, cells = np.isnan(values), droplets.not_empty
            unmeasured = bool(cells.any() and blank[cells].all())
            yield Reason(f"no_{column}", f"No value for {measure}", limit.name, blank, unmeasured)
        side, fails = ("above", values > value) if limit.is_max else ("below", values < value)
        label = f"{measure[0].upper()}{measure[1:]} {side} {value:,.10g}"
        yield Reason(limit.name, label, limit.name, fails)


def lassoed(lasso: Lasso, droplets: Droplets) -> Bool | None:
    """The droplets inside it. None if it was drawn on other droplets, or on a map that is gone."""
    if lasso.barcode_mark != droplets.barcode_mark:
        return None
    if lasso.listed:
        return from_listed(lasso.listed, len(droplets))
    maps = *droplets.maps, *droplets.earlier_maps
    drawn_on = (each for each in maps if each.mark == lasso.map_mark)
    return next((each.inside(lasso.outline) for each in drawn_on), None)


def lacks_map(cutoffs: Cutoffs, droplets: Droplets) -> bool:
    """Whether a lasso was drawn around these very droplets, on a map that they do not have now."""
    return any(
        lasso.barcode_mark == droplets.barcode_mark and lassoed(lasso, droplets) is None
        for lasso in map(Lasso.parse, cutoffs.lassos)
    )


def _lasso_reasons(lassos: dict[Lasso, Bool]) -> Iterator[Reason]:
    """Those that keep add up, so that several regions can be kept."""
    if regions := [inside for lasso, inside in lassos.items() if not lasso.keeps]:
        yield Reason("lasso", "Inside a lasso that drops", "lassos", np.any(regions, axis=0))
    if regions := [inside for lasso, inside in lassos.items() if lasso.keeps]:
        yield Reason("no_lasso", "Outside the lassos that keep", "lassos", ~np.any(regions, axis=0))


class Selection:
    """A droplet is kept if no reason applies, and is otherwise counted under the first."""

    def __init__(self, droplets: Droplets, cutoffs: Cutoffs) -> None:
        self.droplets, self.asked = droplets, cutoffs
        # Cutoffs that were made for another run may name groups that this one lacks.
        self.cutoffs, self.unmatched = matched(cutoffs, droplets)
        drawn = {lasso: lassoed(lasso, droplets) for lasso in map(Lasso.parse, cutoffs.lassos)}
        self.lassos = {lasso: inside for lasso, inside in drawn.items() if inside is not None}
        self.lost_lassos = [lasso for lasso in drawn if lasso not in self.lassos]
        self.cutoffs = self.cutoffs.model_copy(update={"lassos": [*map(str, self.lassos)]})
        self.reasons = [*_reasons(droplets, self.cutoffs), *_lasso_reasons(self.lassos)]
        self.kept = self.kept_without()

    def kept_without(self, *cutoffs: str) -> Bool:
        """What would be kept if the named cutoffs were lifted."""
        fails = np.zeros(len(self.droplets), bool)
        for reason in self.reasons:
            if reason.cutoff not in cutoffs:
                fails |= reason.fails
        return ~fails

    def dropped_by_reason(self) -> Iterator[tuple[Reason, Bool]]:
        left = np.ones(len(self.droplets), bool)
        for reason in self.reasons:
            yield reason, left & reason.fails
            left &= ~reason.fails

    def reason_labels(self) -> Array:
        """Why each droplet was dropped, in words; None where it is kept."""
        labels = np.full(len(self.droplets), None, object)
        for reason, dropped in self.dropped_by_reason():
            labels[dropped] = reason.label
        return labels

    @cached_property
    def rows(self) -> I64:
        return np.flatnonzero(self.kept)

    @cached_property
    def state(self) -> I64:
        """How figures draw each droplet: singlets and the calls asked for are kept or dropped."""
        shown = self.droplets.call.among(["singlet", *self.cutoffs.calls])
        return (shown.view(np.uint8) + self.kept.view(np.uint8)).astype(np.int64)

    @property
    def exported(self) -> Cutoffs:
        """The cutoffs with each lasso's droplets, for a copy of the run that lacks the map."""
        lassos = (replace(lasso, listed=as_listed(inside)) for lasso, inside in self.lassos.items())
        return self.cutoffs.model_copy(update={"lassos": [*map(str, lassos)]})

    @property
    def left_out(self) -> list[str]:
        """The groups that are left out, as a sentence would name them."""
        return [
            titled(roster.noun, name)
            for roster in rosters(self.droplets)
            for name in roster.left_out(self.cutoffs)
        ]

    @property
    def barcodes(self) -> list[str]:
        return list(self.droplets.barcodes[self.rows])
