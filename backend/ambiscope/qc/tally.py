"""What a set of cutoffs costs: by reason, by donor and by cell type."""

from collections.abc import Iterator

import numpy as np
from pydantic import BaseModel

from ambiscope.base.arrays import F64, I64, Bool
from ambiscope.qc.cutoffs import LIMITS, rho_limit
from ambiscope.qc.droplets import NO_LABEL, Groups, titled
from ambiscope.qc.rosters import Roster, rosters
from ambiscope.qc.selection import Selection

# A cutoff is lopsided where a group loses at least this share of its singlets, at this many
# times the rate of the others, and by more than chance (a G statistic; p is about 1e-4).
_LEAST_LOSS, _LEAST_RATIO, _LEAST_EVIDENCE = 0.05, 2.0, 15.0


class Dropped(BaseModel):
    code: str
    label: str
    droplets: int


class GroupTally(BaseModel):
    """The singlets of one donor or cell type."""

    name: str
    key: str  # what cutoffs call it
    kept: int
    dropped: int


class Tally(BaseModel):
    tested: int
    kept: int
    dropped: int
    reasons: list[Dropped]
    donors: list[GroupTally]
    cell_types: list[GroupTally]
    replaced: list[GroupTally]  # the run's own groups that stay left out under a table of types
    captures: list[GroupTally] = []  # in a run of several
    samples: list[GroupTally] = []  # in a run with hashtags
    lost_lassos: list[str] = []  # drawn on another map
    warnings: list[str]


def dropped_by_reason(selection: Selection) -> list[Dropped]:
    return [
        Dropped(code=reason.code, label=reason.label, droplets=count)
        for reason, dropped in selection.dropped_by_reason()
        if (count := int(np.count_nonzero(dropped)))
        or reason.code in LIMITS
        or reason.cutoff == "lassos"
    ]


def tally(selection: Selection) -> Tally:
    droplets, reasons = selection.droplets, dropped_by_reason(selection)
    groups = {roster.kind: list(_by_group(selection, roster)) for roster in rosters(droplets)}
    return Tally(
        tested=len(droplets),
        kept=len(selection.rows),
        dropped=sum(reason.droplets for reason in reasons),
        reasons=reasons,
        donors=groups["donor"],
        cell_types=groups["cell_type"],
        replaced=groups.get("replaced", []),
        captures=groups.get("capture", []),
        samples=groups.get("sample", []),
        lost_lassos=[*map(str, selection.lost_lassos)],
        warnings=[
            *_absent_groups(selection),
            *_absent_measures(selection),
            *_lopsided_cutoffs(selection),
        ],
    )


def _by_group(selection: Selection, roster: Roster) -> Iterator[GroupTally]:
    singlet, groups = selection.droplets.singlet, roster.groups
    kept = groups.count(np.flatnonzero(singlet & selection.kept)).tolist()
    dropped = groups.count(np.flatnonzero(singlet & ~selection.kept)).tolist()
    drawn = groups.count(np.flatnonzero(selection.state))
    left_out = set(roster.left_out(selection.cutoffs))
    for at, name in enumerate(groups.names):
        is_idle = roster.kind == "replaced" or (name == NO_LABEL.get(roster.noun) and not drawn[at])
        if name in left_out or not is_idle:
            yield GroupTally(name=name, key=roster.keys[name], kept=kept[at], dropped=dropped[at])


def _absent_groups(selection: Selection) -> Iterator[str]:
    for group in selection.unmatched:
        if group.of_another_run:
            where = "of another run or fit"
        elif group.exclusion == "exclude_donors":
            where = "(a donor that this run lacks)"
        elif group.exclusion == "exclude_samples":
            where = "(a sample that this run lacks)"
        elif group.exclusion == "exclude_captures":
            where = "(a capture that this run lacks)"
        else:
            where = "of a table that this run does not have now"
        yield f"The cutoffs leave out “{group.name}” {where}, which drops nothing here."
    if selection.lost_lassos:
        yield "A lasso was drawn on another map than this run's, and cuts nothing here."


def _absent_measures(selection: Selection) -> Iterator[str]:
    droplets = selection.droplets
    bounded = [rho_limit(m).name for m in droplets.modalities if droplets.only_bounded(m)]
    for reason in selection.reasons:
        if reason.is_unmeasured:
            measure = LIMITS[reason.cutoff].measure
            remedy = " Lift it, or cut on the upper bound." * (reason.cutoff in bounded)
            yield f"This run has no {measure}, so the cutoff on it drops every cell.{remedy}"


def _lopsided_cutoffs(selection: Selection) -> Iterator[str]:
    droplets, failing = selection.droplets, dict[str, Bool]()
    for reason in selection.reasons:
        if reason.cutoff in LIMITS:
            failing[reason.cutoff] = reason.fails | failing.get(reason.cutoff, False)
    groupings = {"donor": droplets.donor, droplets.cell_type_noun: droplets.cell_type_or_none}
    groupings |= {"capture": droplets.capture, "sample": droplets.sample}
    return lopsided(groupings, droplets.singlet & selection.kept_without(*LIMITS), failing)


def lopsided(
    groupings: dict[str, Groups], exposed: Bool, failing: dict[str, Bool]
) -> Iterator[str]:
    """Warnings of limits that fall on one group. `exposed` is what all the limits together meet."""
    rows = np.flatnonzero(exposed)
    lost_rows = {name: np.flatnonzero(exposed & fails) for name, fails in failing.items()}
    for noun, groups in groupings.items():
        if len(groups.names) < 2 or not failing:
            continue
        size = groups.count(rows)
        for name, lost in lost_rows.items():
            if worst := _hardest_hit(groups.count(lost), size):
                index, rate, others = worst
                yield (
                    f"The cutoff on {LIMITS[name].measure} drops {rate:.0%} of "
                    f"{titled(noun, groups.names[index])}, against {others:.0%} "
                    "of the other singlets."
                )


def _hardest_hit(lost: I64, size: I64) -> tuple[int, float, float] | None:
    """The group that a cutoff falls on unfairly, if any: its index, its loss and the others'."""
    other_lost, other_size = lost.sum() - lost, size.sum() - size
    rate, others = lost / np.maximum(size, 1), other_lost / np.maximum(other_size, 1)
    apart = _log_likelihood(lost, size) + _log_likelihood(other_lost, other_size)
    evidence = 2 * (apart - _log_likelihood(lost + other_lost, size + other_size))
    unfair = (rate >= _LEAST_LOSS) & (rate >= _LEAST_RATIO * others) & (evidence >= _LEAST_EVIDENCE)
    if not unfair.any():
        return None
    index = int(np.argmax(evidence * unfair))
    return index, float(rate[index]), float(others[index])


def _log_likelihood(lost: I64, size: I64) -> F64:
    outcomes = np.array([lost, size - lost])
    total: F64 = (outcomes * np.log(np.maximum(outcomes, 1) / np.maximum(size, 1))).sum(axis=0)
    return total
