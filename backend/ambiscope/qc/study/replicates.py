"""What counts as one observation of a condition: a donor, across all of its libraries."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from ambiscope.base.arrays import I64
from ambiscope.qc.droplets import Groups
from ambiscope.qc.study.reader import Study


@dataclass(frozen=True)
class Replicates:
    """A donor who was studied under two conditions is a replicate of each."""

    groups: Groups  # of the singlets that have a condition
    condition: I64  # of each group

    @classmethod
    def of(cls, study: Study) -> "Replicates":
        donor, conditions = study.donor, len(study.condition.names)
        known = (donor.code < len(donor.names)) & (study.condition.code < conditions)
        rows = np.flatnonzero(study.singlet & known)
        pair = donor.code[rows].astype(np.int64) * conditions + study.condition.code[rows]
        found, pairs = pd.factorize(pair, sort=True)
        code = np.full(len(study), len(pairs))
        code[rows] = found
        people, condition = np.divmod(pairs, max(conditions, 1))
        return cls(Groups(tuple(donor.names[person] for person in people), code), condition)
