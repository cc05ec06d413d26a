"""What a study's cutoffs keep: in each library, what they would keep of that run."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.qc.droplets import NO_LABEL
from ambiscope.qc.rosters import matched
from ambiscope.qc.selection import Reason, Selection
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.reader import Study


class StudySelection:
    def __init__(self, study: Study, cutoffs: StudyCutoffs) -> None:
        self.study, self.cutoffs = study, cutoffs
        self.parts = {name: self._select(name) for name in study.libraries}
        self.kept = np.concatenate([part.kept for part in self.parts.values()])

    def _select(self, library: str) -> Selection:
        droplets, cutoffs = self.study.libraries[library], self.cutoffs.of(library)
        # Libraries differ in their donors, so a name that one lacks is no cause for a warning.
        part = Selection(droplets, matched(cutoffs, droplets)[0])
        if library in self.cutoffs.exclude_libraries:
            part.kept = np.zeros(len(droplets), bool)
            part.reasons.insert(0, Reason("library", "Library left out", "library", ~part.kept))
        return part

    @cached_property
    def rows(self) -> I64:
        return np.flatnonzero(self.kept)

    def unknown_names(self) -> Iterator[tuple[str, str]]:
        """What the cutoffs name and the study lacks, each with its noun."""
        study, cutoffs = self.study, self.cutoffs
        donors = {name for each in study.libraries.values() for name in each.donor.names}
        clusters = {*study.cluster.names, NO_LABEL[study.cluster_noun]}
        captures = {name for each in study.libraries.values() for name in each.capture.names}
        libraries = {record.name for record in study.summary.libraries}
        for noun, names, known in (
            ("donor", cutoffs.exclude_donors, donors),
            (study.cluster_noun, cutoffs.exclude_cell_types, clusters),
            ("capture", cutoffs.exclude_captures, captures),
            ("library", [*cutoffs.exclude_libraries, *cutoffs.exceptions], libraries),
        ):
            yield from ((noun, name) for name in names if name not in known)
