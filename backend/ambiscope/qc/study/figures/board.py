"""All the figures of one study. What does not depend on the cutoffs is worked out once."""

from collections.abc import Iterator
from functools import cached_property

from ambiscope.qc.cutoffs import Bound
from ambiscope.qc.figures.panel import Frame
from ambiscope.qc.study.confounding import DonorMeans, RhoByCondition
from ambiscope.qc.study.figures.conditions import condition_frame
from ambiscope.qc.study.figures.identities import identity_grid
from ambiscope.qc.study.figures.spreads import Drawer, spread_figures
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.replicates import Replicates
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
        if len(self.study.condition.names) < 2:
            return []
        replicates = Replicates.of(self.study)
        estimated = (m for m in self.study.modalities if self.study.has_in_singlets(f"rho_{m}"))
        return [RhoByCondition(self.study, replicates, m) for m in estimated]

    def donor_means(self, selection: StudySelection) -> list[DonorMeans]:
        """For each modality, where the study has conditions to compare."""
        return [each.of(selection.kept) for each in self._by_condition]

    def ambient(self, selection: StudySelection, means: list[DonorMeans]) -> Iterator[Frame]:
        bound = selection.cutoffs.bound
        if bound not in self._spreads:
            self._spreads[bound] = list(spread_figures(self.study, bound))
        yield from (condition_frame(self.study, each) for each in means)
        yield from (draw(selection) for draw in self._spreads[bound])
