"""What a study's cutoffs cost: by reason, donor, cluster, library and capture."""

from collections.abc import Iterator

import numpy as np

from ambiscope.base.arrays import Bool
from ambiscope.base.user_files.donors import some
from ambiscope.qc.cutoffs import LIMITS
from ambiscope.qc.droplets import NO_LABEL, Groups
from ambiscope.qc.rosters import Exclusion
from ambiscope.qc.study.selection import StudySelection
from ambiscope.qc.tally import Dropped, GroupTally, Tally, dropped_by_reason, lopsided


class StudyTally(Tally):
    libraries: list[GroupTally]


def study_tally(selection: StudySelection) -> StudyTally:
    study, reasons = selection.study, _reasons(selection)
    unlabelled = NO_LABEL[study.cluster_noun]
    clusters = _keyed(selection, study.cluster.with_rest(unlabelled), "exclude_cell_types")
    return StudyTally(
        tested=len(study),
        kept=int(np.count_nonzero(selection.kept)),
        dropped=sum(reason.droplets for reason in reasons),
        reasons=reasons,
        donors=_keyed(selection, study.donor, "exclude_donors"),
        cell_types=[c for c in clusters if c.name != unlabelled or c.kept + c.dropped],
        replaced=[],
        captures=list(_by_group(selection, study.capture)),
        samples=_samples(selection),
        libraries=list(_by_group(selection, study.library)),
        warnings=[
            *selection.unknown_names(),
            *_absent_measures(selection),
            *_lopsided_cutoffs(selection),
        ],
    )


def _reasons(selection: StudySelection) -> list[Dropped]:
    """A library's own value for a limit is a reason of its own."""
    found: dict[str, Dropped] = {}
    for part in selection.parts.values():
        for each in dropped_by_reason(part):
            if (first := found.setdefault(each.label, each)) is not each:
                first.droplets += each.droplets
    return list(found.values())


def _by_group(selection: StudySelection, groups: Groups) -> Iterator[GroupTally]:
    if not groups.names:
        return
    state = selection.study.singlet.view(np.uint8) << selection.kept.view(np.uint8)  # 0, 1 or 2
    counts = np.bincount(groups.code * 3 + state, minlength=3 * len(groups.names) + 3)
    for name, (_, dropped, kept) in zip(groups.names, counts.reshape(-1, 3).tolist(), strict=False):
        yield GroupTally(name=name, key=name, kept=kept, dropped=dropped)


def _samples(selection: StudySelection) -> list[GroupTally]:
    """A cell of a library with no hashtags is in none of them, not even in `no sample`."""
    study = selection.study
    if not study.sample.names:
        return []
    groups = study.sample.with_rest(NO_LABEL["sample"])
    code = np.where(np.isnan(study.values("p_sample")), len(groups.names), groups.code)
    return list(_by_group(selection, Groups(groups.names, code)))


def _keyed(selection: StudySelection, groups: Groups, kind: Exclusion) -> list[GroupTally]:
    """A group that is left out by its bare name keeps that, so that the page can take it back."""
    found, asked = list(_by_group(selection, groups)), getattr(selection.asked, kind)
    for group in (group for group in found if group.name not in asked):
        group.key = selection.study.keys[kind].get(group.name, group.name)
    return found


def _absent_measures(selection: StudySelection) -> Iterator[str]:
    lacking: dict[str, list[str]] = {}
    for library, part in selection.parts.items():
        if library not in selection.cutoffs.exclude_libraries:
            for reason in part.reasons:
                if reason.is_unmeasured:
                    lacking.setdefault(LIMITS[reason.cutoff].measure, []).append(library)
    for measure, libraries in lacking.items():
        yield (
            f"There is no {measure} in {some(libraries)}, so the cutoff on it drops every cell "
            "there. An exception can lift it."
        )


def _lopsided_cutoffs(selection: StudySelection) -> Iterator[str]:
    study, parts = selection.study, selection.parts
    failing: dict[str, Bool] = {}
    for library, part in parts.items():
        for reason in part.reasons:
            if reason.cutoff in LIMITS:
                if reason.cutoff not in failing:
                    failing[reason.cutoff] = np.zeros(len(study), bool)
                failing[reason.cutoff][study.rows[library]] |= reason.fails
    if failing:
        exposed = study.singlet & np.concatenate([p.kept_without(*LIMITS) for p in parts.values()])
        groupings = {
            "library": study.library,
            "capture": study.capture,
            "sample": study.sample,
            "condition": study.condition,
            study.cluster_noun: study.cluster,
        }
        yield from lopsided(groupings, exposed, failing)
