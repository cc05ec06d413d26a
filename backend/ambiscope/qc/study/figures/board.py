"""All the figures of one study. What does not depend on the cutoffs is worked out once."""

from collections.abc import Iterator
from functools import cached_property

from ambiscope.base.counts import Modality
from ambiscope.qc.cutoffs import Bound
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.study.confounding import DonorMeans, RhoByCondition, rho_by_condition
from ambiscope.qc.study.figures.conditions import condition_frame
from ambiscope.qc.study.figures.identities import identity_grid
from ambiscope.qc.study.figures.spreads import Drawer, spread_figures
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.selection import StudySelection


class StudyBoard:
    def __init__(self, study: Study) -> None:
        self.study = study
        self._spreads: dict[Bound, list[Drawer]] = {}

    @cached_property
    def grid(self) -> Frame | None:
        return identity_grid(self.study.summary)

    @cached_property
    def _by_condition(self) -> list[RhoByCondition]:
        return rho_by_condition(self.study)

    @cached_property
    def _estimated(self) -> list[Modality]:
        return [m for m in self.study.modalities if self.study.has_in_singlets(f"rho_{m}")]

    def donor_means(self, selection: StudySelection) -> list[DonorMeans]:
        return [each.of(selection.kept) for each in self._by_condition]

    def ambient(self, selection: StudySelection, means: list[DonorMeans]) -> Iterator[Frame]:
        bound = selection.cutoffs.bound
        if bound not in self._spreads:
            self._spreads[bound] = list(spread_figures(self.study, bound))
        for each in means:
            if each.modality in self._estimated:
                yield condition_frame(self.study, each)
        yield from (draw(selection) for draw in self._spreads[bound])
