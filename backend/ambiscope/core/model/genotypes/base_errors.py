"""How often a base is wrong. Phred scores miss errors, which would then read as soup."""

import numpy as np

from ambiscope.base.arrays import F32, I64
from ambiscope.base.counts import OTHER
from ambiscope.core.model.alleles.base_calls import PHREDS
from ambiscope.core.model.params import LEAST_BASE_ERROR, SITE_CAP

# The chance of one given wrong base. The ambimux paper draws any of the four after an error.
PHRED_ERROR = 10 ** (-np.arange(PHREDS) / 10) / 4


def measure_errors(qualities: I64) -> F32:
    """Equation 3, as [modality, Phred], from the calls by [modality, Phred, allele]."""
    seen, wrong = 2 * qualities.sum(axis=2), qualities[:, :, OTHER]
    all_seen, all_wrong = seen.sum(axis=1, keepdims=True), wrong.sum(axis=1, keepdims=True)
    # A rare score falls back on its Phred value, raised by what Phred misses overall.
    missed = (all_wrong - seen @ PHRED_ERROR[:, None]) / (all_seen + SITE_CAP)
    measured = (wrong + 1) / (seen + 1 / (PHRED_ERROR + np.maximum(missed, 0)))
    # With no such base at all, the input has dropped them.
    error = np.where(all_wrong > 0, measured, PHRED_ERROR)
    return np.asarray(error.clip(LEAST_BASE_ERROR, PHRED_ERROR[0]), np.float32)
