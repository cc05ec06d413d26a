"""What a study's cutoffs keep: in each library, what they would keep of that run."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from ambiscope.base.arrays import I64
from ambiscope.qc.droplets import NO_LABEL
from ambiscope.qc.rosters import matched, name_of
from ambiscope.qc.selection import Reason, Selection
from ambiscope.qc.study.cutoffs import StudyCutoffs
from ambiscope.qc.study.reader import Study


class StudySelection:
    def __init__(self, study: Study, cutoffs: StudyCutoffs) -> None:
        self.study, self.asked = study, cutoffs
        names = {key: name for keys in study.keys.values() for name, key in keys.items()}
        self.cutoffs = cutoffs.model_copy(  # with bare names in place of this study's keys
            update={kind: [names.get(k, k) for k in getattr(cutoffs, kind)] for kind in study.keys}
        )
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

    @property
    def keyed(self) -> StudyCutoffs:
        """The cutoffs as they are saved, so that they drop no other group of the same name."""
        changes: dict[str, list[str]] = {
            kind: [keys.get(name, name) for name in getattr(self.cutoffs, kind)]
            for kind, keys in self.study.keys.items()
        }
        return self.cutoffs.model_copy(update=changes)

    def unknown_names(self) -> Iterator[str]:
        """A sentence on each group that the cutoffs name and the study lacks."""
        study, cutoffs = self.study, self.cutoffs
        donors = {name for each in study.libraries.values() for name in each.donor.names}
        clusters = {*study.cluster.names, NO_LABEL[study.cluster_noun]}
        samples = {name for each in study.libraries.values() for name in each.sample.names}
        libraries = {record.name for record in study.summary.libraries}
        if set.intersection(*(set(part.lost_lassos) for part in self.parts.values())):
            yield "A lasso was drawn on a map that none of this study's libraries has."
        for noun, names, known in (
            ("donor", cutoffs.exclude_donors, donors),
            ("sample", cutoffs.exclude_samples, samples and {*samples, NO_LABEL["sample"]}),
            (study.cluster_noun, cutoffs.exclude_cell_types, clusters),
            ("capture", cutoffs.exclude_captures, set(study.capture.names)),
            ("library", [*cutoffs.exclude_libraries, *cutoffs.exceptions], libraries),
        ):
            for key in (key for key in names if key not in known):
                name = name_of(key)
                why = (
                    ", which this study lacks" if name == key else " of other libraries than these"
                )
                like = (
                    f" Its {noun}s have names like “{min(known - {NO_LABEL['sample']})}”."
                    if noun in ("capture", "sample") and known
                    else ""
                )
                yield f"The cutoffs name the {noun} “{name[:60]}”{why}.{like}"
