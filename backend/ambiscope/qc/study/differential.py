"""Differential features between conditions at each cutoff, from donors' sums over all libraries."""

from collections.abc import Iterator

import numpy as np
from scipy import sparse

from ambiscope.base.arrays import I64, Bool
from ambiscope.base.errors import InputError
from ambiscope.base.modalities import TRAITS
from ambiscope.base.progress import Progress, silent
from ambiscope.base.user_files.donors import some
from ambiscope.qc.cutoffs import rho_limit
from ambiscope.qc.differential.curve import Compared, curve_by_donor, sides_of
from ambiscope.qc.differential.design import Curve
from ambiscope.qc.study.contrast import StudyContrast
from ambiscope.qc.study.counts import StudyCounts
from ambiscope.qc.study.reader import Study
from ambiscope.qc.study.replicates import Replicates
from ambiscope.qc.study.selection import StudySelection


def study_curve(study: Study, contrast: StudyContrast, progress: Progress = silent) -> Curve:
    """It holds one table of donors by features, however many cells there are."""
    if contrast.modality not in study.counted:
        cause = f"No library of this study has {TRAITS[contrast.modality].label} feature counts."
        raise InputError("no_features", None, cause, "Choose the other modality.")
    counts, limit = StudyCounts(study, contrast.modality), rho_limit(contrast.modality)
    parts = StudySelection(study, contrast.cutoffs).parts.values()
    rho = study.values(limit.column(contrast.cutoffs.bound))
    eligible = study.singlet & np.concatenate([part.kept_without(limit.name) for part in parts])
    eligible &= study.library.among(counts.libraries)
    if contrast.within is not None:
        eligible &= study.cluster.among([contrast.within])
    eligible &= study.condition.among([*contrast.first, *contrast.second])
    bounded = study.only_bounded(contrast.modality, eligible)
    if bounded and contrast.cutoffs.bound == "estimate":
        cause = f"The {limit.measure} is only bounded in {some(bounded)}."
        remedy = "Cut on the upper bound, or leave those libraries out."
        raise InputError("bad_contrast", None, cause, remedy)
    eligible &= ~np.isnan(rho)
    donor = Replicates.of(study).groups
    rows, in_first = sides_of(contrast, eligible, study.condition, donor)

    def blocks(chosen: Bool) -> Iterator[tuple[I64, sparse.csr_matrix]]:
        wanted = rows[chosen]
        for library in counts.libraries:
            span = study.rows[library]
            own = wanted[slice(*np.searchsorted(wanted, [span.start, span.stop]))] - span.start
            for read, block in counts.blocks(library, own, ["raw"]):
                yield np.searchsorted(rows, read + span.start), block["raw"]

    compared = Compared(contrast, rho[rows], in_first)
    return curve_by_donor(compared, donor.take(rows), blocks, len(counts.ids), progress)
