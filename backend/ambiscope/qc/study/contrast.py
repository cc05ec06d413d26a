"""What is compared across a study's libraries."""

from typing import Literal

from ambiscope.qc.differential.design import Contrast
from ambiscope.qc.study.cutoffs import StudyCutoffs


class StudyContrast(Contrast):
    """All the cutoffs apply but the one on this modality's fraction, with its exceptions."""

    by: Literal["condition"] = "condition"
    cutoffs: StudyCutoffs = StudyCutoffs()
